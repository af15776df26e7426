"""How one part of the importer says that it cannot translate something."""


class Unsupported(Exception):
    """A layer has no translation. The text is the reason, for that one layer."""


class Mismatch(Unsupported):
    """A layer does not fit its inputs, which may follow from another layer's problem."""


class Foreign(Unsupported):
    """A layer is Python, or of a kind that we lack: no edit of an option helps."""


class AcrossTheBatch(Foreign, Mismatch):
    """A layer lets the rows of a batch meet."""
