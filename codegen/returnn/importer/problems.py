"""How one part of the importer says that it cannot translate something."""


class Unsupported(Exception):
    """A layer has no translation. The text is the reason, for that one layer."""


class Mismatch(Unsupported):
    """A layer does not fit its inputs, which may follow from another layer's problem."""
