"""Finds a config's net dict, and reads its options."""
