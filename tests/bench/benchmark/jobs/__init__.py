"""The part that times whole jobs from Python, beside PyTorch, DuckDB and NumPy."""
