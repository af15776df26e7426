"""Imports RETURNN networks and their checkpoints.

`translation.import_network` is the way in. `walk` visits the layers, `classes`
translates each, `folding` makes modules of repeated blocks, and `checkpoints` converts
the variables.
"""
