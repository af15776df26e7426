"""The failure of whatever runs a model or reads its files."""


class RunError(Exception):
    """A run fails because of what it was given."""
