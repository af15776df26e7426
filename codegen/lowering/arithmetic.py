"""Operators and the formulas of dims, as code."""

from __future__ import annotations

from collections.abc import Callable

from codegen.dims.formula import Atom, Formula, as_fraction, written_terms
from codegen.dims.rounding import READABLE_ROUNDINGS, inner_first, leaves, roundings_of
from codegen.layers.elementwise import OPERATORS
from codegen.pycode.build import call, infix, joined, prefix, tree
from codegen.pycode.tree import Expression

_ON_TENSORS = {"and": "&", "or": "|", "not": "~"}
# The operator for each class that has one. A power is a call.
SYMBOLS = {
    layer.name: _ON_TENSORS.get(symbol, symbol)
    for (symbol, _), layer in OPERATORS.items()
    if symbol != "**"
}

Leaf = Callable[[Atom], Expression]


def applied(class_name: str, *operands: object) -> Expression:
    """A class without options, as its operator or as a call of its name."""
    if class_name not in SYMBOLS:
        return call(class_name, *operands)
    if len(operands) == 1:
        return prefix(SYMBOLS[class_name], *operands)
    return joined(SYMBOLS[class_name], operands)


def formula_code(
    formula: Formula,
    leaf: Leaf,
    maximum: str = "max",
    shorten: Callable[[Expression], Expression] = lambda code: code,
) -> Expression:
    """The arithmetic of a dim. `leaf` gives the code for each declared size and length.

    `shorten` may give a name to a rounding that holds too many others.
    """
    codes = {atom: leaf(atom) for atom in leaves(formula)}
    depths: dict[Atom, int] = {}  # the roundings in each of those
    for atom in inner_first(formula):
        inner = _polynomial_code(atom[1], codes)
        is_floor = atom[0] == "floor"
        codes[atom] = (
            infix(inner, "//", atom[2]) if is_floor else call(maximum, inner, 0)
        )
        depths[atom] = 1 + sum(depths[part] for part in roundings_of(atom[1]))
        if depths[atom] > READABLE_ROUNDINGS:
            codes[atom], depths[atom] = shorten(codes[atom]), 0
    return _polynomial_code(formula, codes)


def _polynomial_code(formula: Formula, codes: dict[Atom, Expression]) -> Expression:
    if fraction := as_fraction(formula):
        return joined("//", (_polynomial_code(part, codes) for part in fraction))
    added, subtracted = [], []
    for coefficient, atoms in written_terms(formula):
        factors = [codes[atom] for atom in atoms]
        if abs(coefficient) != 1 or not factors:
            factors.insert(0, tree(abs(coefficient)))
        if coefficient > 0:
            added.append(joined("*", factors))
        elif added:
            subtracted.append(joined("*", factors))
        else:
            added.append(joined("*", [prefix("-", factors[0]), *factors[1:]]))
    return joined("-", [joined("+", added or [0]), *subtracted])
