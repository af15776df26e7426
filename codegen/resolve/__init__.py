"""Pass 1: from a spec to nodes with their edges and options. `scopes.py` runs it."""
