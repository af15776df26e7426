"""Runs generated models. Unlike the compiler, it needs NumPy and a framework."""
