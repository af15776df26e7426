"""Tools for writing Python. They know nothing of networks or of frameworks."""
