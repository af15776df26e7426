"""Imports RETURNN networks and their checkpoints."""
