"""What `netgen run` does. Unlike the compiler, it needs NumPy and a framework."""
