"""The one allocator of Python names."""

from __future__ import annotations

import builtins
import keyword
import unicodedata
from collections.abc import Iterable

_NEVER = frozenset((*keyword.kwlist, "__debug__"))
# Linters take these for digits.
_AMBIGUOUS = frozenset(("l", "O", "I"))
# Those that `site` adds are left out: they depend on how Python was started.
BUILTINS = frozenset(dir(builtins)) - {
    "copyright",
    "credits",
    "exit",
    "help",
    "license",
    "quit",
    "_",
}


class Names:
    """Hands out different identifiers in one namespace.

    A reserved word gets a trailing underscore, whatever else is there. So does a name
    that is taken, and after that it is numbered.
    """

    def __init__(self, reserved: frozenset[str] = frozenset()) -> None:
        self._reserved = reserved
        self._taken: set[str] = set()
        self._numbers: dict[str, int] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._taken

    def claim(self, name: str) -> str:
        self._taken.add(normalized(name))
        return name

    def take(self, *wishes: str) -> str:
        """The first wish that is free, or else a variant of the last."""
        for wish in map(self._legal, wishes):
            if wish not in self._taken:
                return self.claim(wish)
        name = wish + "_"
        while name in self._taken or name in self._reserved:
            self._numbers[wish] = self._numbers.get(wish, 2) + 1
            name = f"{wish}_{self._numbers[wish]}"
        return self.claim(name)

    def _legal(self, wish: str) -> str:
        name = normalized(wish)
        if name.startswith("_") or not name.isidentifier():
            name = (
                "layer" + name
            )  # Python and TensorFlow treat `_x` and `__x` specially
        is_reserved = name in self._reserved or name in _NEVER or name in _AMBIGUOUS
        return name + "_" if is_reserved else name


def normalized(name: str) -> str:
    """A name as Python compares it."""
    return name if name.isascii() else unicodedata.normalize("NFKC", name)


def camel_case(parts: Iterable[str]) -> str:
    words = (word for part in parts for word in part.split("_"))
    return "".join(word[:1].upper() + word[1:] for word in words)
