"""The service as its clients see it, beside CUDA, MPS and an nng echo server."""
