"""Picks the building blocks that some code uses from a folder of formatted modules."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path

from codegen.ordering import post_order
from codegen.pycode.mentions import Mentions, mentions

# In code that black has formatted, indentation shows where a definition starts.
_BLOCK = re.compile(
    r"^(?:[#@].*\n)*(?:def |class |(?=\w+(?:: [\w.]+)? = ))(\w+)", re.MULTILINE
)
_METHOD = re.compile(r"\n\n(?:    [#@].*\n)*    def (\w+)")
_IMPORT = re.compile(r"^import ([\w.]+)$", re.MULTILINE)


@dataclass
class _Piece:
    """A part of a block. One with a `method` is left out unless some code calls that."""

    source: str
    method: str | None = None

    @cached_property
    def mentions(self) -> Mentions:
        return mentions(self.source)


class Library:
    """The top-level definitions of all modules in some packages.

    `hooks` are the methods that the framework calls, such as `forward`. They are kept
    though no code names them. The blocks of the package `variant` replace their namesakes.
    """

    def __init__(
        self, packages: Iterable[str], hooks: Iterable[str] = (), variant: str = ""
    ) -> None:
        self._hooks = frozenset(hooks)
        self._blocks: dict[str, list[_Piece]] = {}
        self.modules: set[str] = {"copyreg", "functools", "math", "typing"}
        for package in filter(None, (*packages, variant)):
            (folder,) = import_module(package).__path__
            for file in sorted(Path(folder).glob("*.py")):
                self._read(file.read_text(encoding="utf-8"), package == variant)

    def _read(self, source: str, replaces: bool) -> None:
        self.modules.update(_IMPORT.findall(source))
        for name, block in _cut(source, _BLOCK):
            if name:
                assert (name in self._blocks) == replaces, f"{name} is defined twice"
                self._blocks[name] = _pieces(block.rstrip())

    @property
    def names(self) -> frozenset[str]:
        return frozenset((*self._blocks, *self.modules))

    def select(self, code: Mentions) -> Selection:
        """The blocks that some code needs, without the methods that nothing calls.

        Each follows those that it uses, since some are default arguments.
        """
        wanted = [name for name in code.names if name in self._blocks]
        called = {*self._hooks, *code.attributes}
        while True:
            order = post_order(wanted, partial(self._uses, called=called))
            kept = [self._kept(name, called) for name in order]
            found = [piece.mentions for pieces in kept for piece in pieces]
            more = {name for each in found for name in each.attributes}
            if more <= called:
                break
            called |= more
        owners = {name for each in (code, *found) for name in each.owners}
        return Selection(
            blocks=["".join(piece.source for piece in pieces) for pieces in kept],
            imports=sorted(self.modules & owners),
            owners=owners,
            names={name for each in (code, *found) for name in each.names},
        )

    def _kept(self, name: str, called: set[str]) -> list[_Piece]:
        return [p for p in self._blocks[name] if p.method is None or p.method in called]

    def _uses(self, name: str, called: set[str]) -> list[str]:
        names = (n for piece in self._kept(name, called) for n in piece.mentions.names)
        return [other for other in names if other in self._blocks]


@dataclass
class Selection:
    """The source of some blocks, and the modules that they and their user need.

    `names` are all that they mention, and of `owners` they take an attribute.
    """

    blocks: list[str]
    imports: list[str]
    owners: set[str]
    names: set[str]


def _pieces(block: str) -> list[_Piece]:
    if "\nclass " not in "\n" + block:
        return [_Piece(block)]
    return [
        _Piece(source, method if method and method[0] != "_" else None)
        for method, source in _cut(block, _METHOD)
    ]


def _cut(source: str, start: re.Pattern[str]) -> Iterator[tuple[str | None, str]]:
    """What comes before the first `start`, and then each definition with its name."""
    name, place = None, 0
    for found in start.finditer(source):
        yield name, source[place : found.start()]
        name, place = found[1], found.start()
    yield name, source[place:]
