"""How one part of the importer says that it cannot translate something."""

from collections.abc import Iterator
from contextlib import contextmanager


class Unsupported(Exception):
    """A layer has no translation. The text is the reason, for that one layer."""


class Mismatch(Unsupported):
    """A layer does not fit its inputs, which may follow from another layer's problem."""


@contextmanager
def malformed_is_unsupported() -> Iterator[None]:
    """A net dict has no schema, so any option may hold any kind of value."""
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as why:
        raise Mismatch(f"its options do not fit its class or inputs ({why})") from why
