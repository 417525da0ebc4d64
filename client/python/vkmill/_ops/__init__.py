"""The NumPy-style functions. Each module lists its public ones in `__all__`."""
