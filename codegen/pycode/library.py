"""Picks the building blocks that some code uses from a folder of formatted modules."""

from __future__ import annotations

import ast
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib import import_module
from itertools import pairwise
from pathlib import Path

from codegen.ordering import post_order

# In Python 3.11, two threads cannot build syntax trees at once.
_PARSING = threading.Lock()


@dataclass
class Mentions:
    """The names and the attributes in some code.

    Attributes:
        names: In the order of the source.
        owners: The names of which it takes an attribute, as it does of a module.
    """

    names: dict[str, None] = field(default_factory=dict)
    owners: set[str] = field(default_factory=set)
    attributes: set[str] = field(default_factory=set)


def _parsed(source: str) -> list[ast.stmt]:
    with _PARSING:
        return ast.parse(source).body


def mentions(source: str) -> Mentions:
    return _mentions(_parsed(source))


def _mentions(nodes: Iterable[ast.AST]) -> Mentions:
    found, names = Mentions(), []
    for node in (inner for outer in nodes for inner in ast.walk(outer)):
        if isinstance(node, ast.Name):
            names.append((node.lineno, node.col_offset, node.id))
        elif isinstance(node, ast.Attribute):
            found.attributes.add(node.attr)
            if isinstance(node.value, ast.Name):
                found.owners.add(node.value.id)
    found.names = dict.fromkeys(name for *_, name in sorted(names))
    return found


@dataclass
class _Piece:
    """A part of a block. One with a `method` is left out unless some code calls that."""

    source: str
    nodes: list[ast.AST]
    method: str | None = None

    @cached_property
    def mentions(self) -> Mentions:
        return _mentions(self.nodes)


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
        lines, statements = source.split("\n"), _parsed(source)
        for earlier, statement in pairwise(statements):
            if isinstance(statement, ast.Import):
                self.modules.update(a.name for a in statement.names if not a.asname)
            elif name := _defined_name(statement):
                assert (name in self._blocks) == replaces, f"{name} is defined twice"
                self._blocks[name] = list(_pieces(statement, lines, earlier.end_lineno))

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
            blocks=["\n".join(piece.source for piece in pieces) for pieces in kept],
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


def _defined_name(statement: ast.stmt) -> str | None:
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(ast.Name(id=name)):
            return name
    return None


def _pieces(block: ast.stmt, lines: list[str], start: int | None) -> Iterator[_Piece]:
    """Each piece has the comments above it, which start after the line `start`."""
    if not isinstance(block, ast.ClassDef):
        yield _Piece("\n".join(lines[start : block.end_lineno]).lstrip("\n"), [block])
        return
    first, *others = block.body
    head = "\n".join(lines[start : first.end_lineno]).lstrip("\n")
    yield _Piece(head, [*block.decorator_list, *block.bases, first])
    for earlier, member in zip(block.body, others, strict=False):
        is_public = isinstance(member, ast.FunctionDef) and member.name[0] != "_"
        source = "\n".join(lines[earlier.end_lineno : member.end_lineno])
        yield _Piece(source, [member], _defined_name(member) if is_public else None)
