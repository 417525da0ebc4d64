"""The kernels on resident data, beside CUB, PyTorch and the speed of the GPU's memory."""
