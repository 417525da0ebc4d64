"""The parts `jobs` and `examples`, which time whole jobs beside PyTorch, DuckDB and NumPy."""
