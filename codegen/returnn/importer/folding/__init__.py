"""Finds the repeated blocks of a flat spec, and makes modules of them."""
