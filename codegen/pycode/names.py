"""The one allocator of Python names."""

from __future__ import annotations

import builtins
import keyword
import unicodedata
from collections.abc import Container, Iterable

from codegen.pycode.tree import Expression, Name

_KEYWORDS = frozenset((*keyword.kwlist, "__debug__"))
# Linters take these for digits.
AMBIGUOUS = frozenset(("l", "O", "I"))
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

    A reserved word gets a trailing underscore, whatever else is there. A name that is
    taken gets a number, from 2 on.
    """

    def __init__(self, *reserved: Container[str]) -> None:
        self._reserved = reserved
        self._taken: set[str] = set()
        self._numbers: dict[str, int] = {}

    def __contains__(self, name: object) -> bool:
        return name in self._taken

    def claim(self, name: str) -> str:
        self._taken.add(normalized(name))
        return name

    def take(self, *wishes: str) -> str:
        """The first wish that is free, or else a variant of the last."""
        for wish in map(self._legal, wishes):
            if wish not in self._taken and not self._is_reserved(wish):
                return self.claim(wish)
        name, stem = wish, wish.removesuffix("_")
        while name in self._taken or self._is_reserved(name):
            self._numbers[stem] = self._numbers.get(stem, 1) + 1
            name = f"{stem}_{self._numbers[stem]}"
        return self.claim(name)

    def _legal(self, wish: str) -> str:
        name = normalized(wish)
        if name.startswith("_") or not name.isidentifier():
            # Python and TensorFlow treat `_x` and `__x` specially.
            name = "layer" + name
        if name in AMBIGUOUS:
            name = "layer_" + name
        return name + "_" if self._is_reserved(name) else name

    def _is_reserved(self, name: str) -> bool:
        return name in _KEYWORDS or any(name in names for names in self._reserved)


def normalized(name: str) -> str:
    """A name as Python compares it."""
    return name if name.isascii() else unicodedata.normalize("NFKC", name)


def camel_case(parts: Iterable[str]) -> str:
    words = (word for part in parts for word in part.split("_"))
    return "".join(word[:1].upper() + word[1:] for word in words)


class Globals(Names):
    """The names of a module.

    An input is a parameter of the model's methods, so there it hides the global of its
    name. The methods then use an alias.
    """

    def __init__(self, reserved: frozenset[str], parameters: frozenset[str]) -> None:
        super().__init__(reserved, parameters)
        self.reserved, self.parameters = reserved, parameters
        self.aliases: dict[str, str] = {}
        self._hidden = reserved & parameters

    def unhidden(self, code: Expression) -> Expression:
        """An expression of one of the model's methods, with aliases where needed."""
        return code.mapped(self._aliased) if self._hidden else code

    def _aliased(self, node: Expression) -> Expression:
        if not isinstance(node, Name):
            return node
        name, dot, rest = node.dotted.partition(".")
        if name in self._hidden and name not in self.aliases:
            self.aliases[name] = self.take(name)
        return Name(self.aliases.get(name, name) + dot + rest)
