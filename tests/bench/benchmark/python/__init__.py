"""The two parts that time the Python package: `plain` beside PyTorch, `python` beside NumPy."""
