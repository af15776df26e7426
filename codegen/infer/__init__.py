"""Pass 2: the type, the facts and the weights of each node. `fixed_point.py` runs it."""
