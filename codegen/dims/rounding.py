"""The atoms of a formula that hold another formula: "floor" and "clamp".

Each layer of a chain may wrap the last one's formula in such an atom. So nothing may
recurse along them, as hashing and comparing plain tuples would.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

# In one expression of generated code. Python takes only 200 levels of brackets.
READABLE_ROUNDINGS = 12


class Rounding(tuple[Any, ...]):
    """`("floor", formula, divisor)` or `("clamp", formula)`. It sorts as that tuple.

    Attributes:
        size: How many roundings it has when it is written out, itself included.
        leaves: The sizes and the lengths in it, each once.
    """

    def __init__(self, parts: Iterable[Any]) -> None:
        self.size: int = 1 + count_roundings(self[1])
        self.leaves: tuple[Any, ...] = tuple(dict.fromkeys(leaves(self[1])))
        self.is_never_negative: bool = self[0] == "clamp" or is_never_negative(self[1])
        self._hash = hash(tuple(self))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        is_alike = isinstance(other, Rounding) and self._hash == other._hash
        return is_alike and _compare(self, other) == 0

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __lt__(self, other: tuple[Any, ...]) -> bool:
        return _compare(self, other) < 0

    def __gt__(self, other: tuple[Any, ...]) -> bool:
        return _compare(self, other) > 0


def _compare(one: Any, other: Any) -> int:
    """Negative, zero or positive, in the order of plain tuples."""
    pending = [(one, other)]
    while pending:
        left, right = pending.pop()
        if left is right:
            continue
        if isinstance(left, tuple):
            pending.append((len(left), len(right)))
            pending += reversed(list(zip(left, right, strict=False)))
        elif left != right:
            return -1 if left < right else 1
    return 0


def atoms_of(formula: Any) -> Iterator[Any]:
    return (atom for monomial, _ in formula for atom, _ in monomial)


def leaves(formula: Any) -> Iterator[Any]:
    """The declared sizes and the lengths that a formula is made of."""
    for atom in atoms_of(formula):
        yield from atom.leaves if isinstance(atom, Rounding) else (atom,)


def is_never_negative(formula: Any) -> bool:
    return all(coefficient > 0 for _, coefficient in formula) and all(
        atom.is_never_negative for atom in roundings_of(formula)
    )


def roundings_of(formula: Any) -> list[Rounding]:
    return [atom for atom in atoms_of(formula) if isinstance(atom, Rounding)]


def count_roundings(formula: Any) -> int:
    return sum(atom.size for atom in roundings_of(formula))


def inner_first(formula: Any) -> list[Rounding]:
    """All roundings in a formula, each after those that it holds."""
    found: dict[Rounding, None] = {}
    pending = roundings_of(formula)
    while pending:
        atom = pending.pop()
        if atom not in found:
            found[atom] = None
            pending += roundings_of(atom[1])
    return sorted(found, key=lambda atom: atom.size)
