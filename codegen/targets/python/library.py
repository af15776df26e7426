"""Picks the building blocks that a network uses from a folder of formatted modules."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from codegen.graph.order import post_order

_DEFINITION = re.compile(r"^(?:def|class) (\w+)|^([A-Z_]+) =", re.MULTILINE)
_METHOD = re.compile(r"\n\n(?=    (?:def |@))")
_PUBLIC_METHOD = re.compile(r"(?:    @.*\n)*    def ([a-z]\w*)")
_TEXT = re.compile(
    r'"""[\s\S]*?"""|#.*|(?<!f)"(?:[^"\\\n]|\\.)*"|(f"(?:[^"\\\n]|\\.)*")'
    r"|'(?:[^'\\\n]|\\.)*'"
)
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*")
_ATTRIBUTE = re.compile(r"\.([a-z]\w*)")
_OWNER = re.compile(r"(?<![\w.])(\w+)\.\w")
_IMPORT = re.compile(r"^import (\w+)$", re.MULTILINE)


def _code_of(source: str) -> str:
    """Source without comments and plain text."""
    return _TEXT.sub(
        lambda match: " ".join(re.findall(r"{(.*?)}", match[1] or "")), source
    )


class _Piece(NamedTuple):
    """A public method of a block, or any other part of it."""

    method: str | None
    source: str
    names: list[str]
    attributes: list[str]


def _piece(source: str) -> _Piece:
    method, code = _PUBLIC_METHOD.match(source), _code_of(source)
    name = method[1] if method else None
    return _Piece(name, source, _NAME.findall(code), _ATTRIBUTE.findall(code))


@dataclass
class _Block:
    name: str
    source: str

    @cached_property
    def pieces(self) -> list[_Piece]:
        is_class = re.search("^class ", self.source, re.MULTILINE)
        sources = _METHOD.split(self.source) if is_class else [self.source]
        return list(map(_piece, sources))


class Library:
    """The top-level definitions of all modules in a package.

    `hooks` are the methods that the framework calls, such as `forward`. They are kept
    though no code names them.
    """

    def __init__(self, package: str, hooks: Iterable[str] = ()) -> None:
        self._hooks = frozenset(hooks)
        self._blocks: dict[str, _Block] = {}
        self.modules: set[str] = {"functools", "math", "typing"}
        (folder,) = import_module(package).__path__
        for file in sorted(Path(folder).glob("*.py")):
            source = file.read_text(encoding="utf-8")
            self.modules.update(_IMPORT.findall(source))
            for chunk in source.split("\n\n\n")[1:]:
                match = _DEFINITION.search(chunk)
                assert match, f"{file.name} holds something that is no definition"
                name = match[1] or match[2]
                assert name not in self._blocks, f"{name} is defined twice"
                self._blocks[name] = _Block(name, chunk.rstrip())

    @property
    def names(self) -> frozenset[str]:
        return frozenset((*self._blocks, *self.modules))

    def imports(self, source: str) -> list[str]:
        """The modules that `source` uses. An input may have the name of one."""
        return sorted(self.modules.intersection(_OWNER.findall(_code_of(source))))

    def select(self, source: str) -> list[str]:
        """The blocks that `source` needs, without the methods that nothing calls.

        Each follows those that it uses, since some are default arguments.
        """
        code = _code_of(source)
        wanted = [
            name for name in dict.fromkeys(_NAME.findall(code)) if name in self._blocks
        ]
        called = {*self._hooks, *_ATTRIBUTE.findall(code)}
        while True:
            order = post_order(wanted, partial(self._uses, called=called))
            kept = [self._kept(name, called) for name in order]
            more = {name for pieces in kept for p in pieces for name in p.attributes}
            if more <= called:
                return ["\n\n".join(p.source for p in pieces) for pieces in kept]
            called |= more

    def _kept(self, name: str, called: set[str]) -> list[_Piece]:
        pieces = self._blocks[name].pieces
        return [p for p in pieces if p.method is None or p.method in called]

    def _uses(self, name: str, called: set[str]) -> list[str]:
        names = (n for piece in self._kept(name, called) for n in piece.names)
        return [other for other in names if other in self._blocks]
