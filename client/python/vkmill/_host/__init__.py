"""What needs no daemon: NumPy's types, other libraries' containers, arguments and layouts."""
