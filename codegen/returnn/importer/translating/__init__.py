"""Turns RETURNN's layers into the entries of a flat spec, one by one."""
