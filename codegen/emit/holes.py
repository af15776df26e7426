"""The leaves of an expression in which instances may differ, and still share their code."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from codegen.ir.nodes import Scope
from codegen.pycode.tree import Atom, Expression, Naming, Reference


@dataclass(frozen=True, slots=True)
class Hole(Reference):
    """A value of one instance. It becomes the constructor's argument `hint` if need be."""

    hint: str
    annotation: str
    value: Expression


@dataclass(frozen=True, slots=True)
class Index(Reference):
    """An instance's number, for which a `for` over its `repeat` has a counter."""

    depth: int  # of the `repeat`
    number: str

    def text(self, name: Naming = str) -> str:
        return self.number


def index_in(repeat: Scope, number: object) -> Index:
    return Index(len(repeat.path), str(number))


def holes_in(code: Expression) -> list[Hole]:
    return [hole for hole in code.references if isinstance(hole, Hole)]


def with_values(code: Expression, values: Iterator[Expression]) -> Expression:
    """With the next of these values in each hole."""
    return code.filled(lambda r: next(values) if isinstance(r, Hole) else r)


def with_plain_indices(code: Expression) -> Expression:
    return code.filled(lambda r: Atom(r.number) if isinstance(r, Index) else r)


def blank(reference: Reference) -> str:
    """Prints code so that instances which differ only in their holes look the same."""
    assert isinstance(reference, Hole), reference
    return "?"
