"""The normal form of dim arithmetic: polynomials over declared sizes and lengths.

Two dims are the same if their formulas are, so `2 * model` is `model + model`, and
halving `time` twice is quartering it. Everything here is a sorted tuple.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import lru_cache
from typing import Any

from codegen.dims.rounding import Rounding, inner_first, is_never_negative
from codegen.dims.rounding import leaves as leaves

# ("size", path, number), ("length", path), or a `Rounding`
Atom = tuple[Any, ...]
Monomial = tuple[tuple[Atom, int], ...]
Coefficient = int | Fraction
Formula = tuple[tuple[Monomial, Coefficient], ...]


def number(value: Coefficient) -> Formula:
    return (((), value),) if value != 0 else ()


def of_atom(atom: Atom) -> Formula:
    return ((((atom, 1),), 1),)


def is_number(formula: Formula) -> bool:
    return not formula or (len(formula) == 1 and not formula[0][0])


def _collect(terms: list[tuple[Monomial, Coefficient]]) -> Formula:
    sums: dict[Monomial, Coefficient] = {}
    for monomial, coefficient in terms:
        sums[monomial] = sums.get(monomial, 0) + coefficient
    return tuple(
        (monomial, c.numerator if c.denominator == 1 else c)
        for monomial, c in sorted(sums.items())
        if c != 0
    )


@lru_cache(maxsize=4096)
def add(left: Formula, right: Formula) -> Formula:
    return _collect([*left, *right])


@lru_cache(maxsize=4096)
def multiply(left: Formula, right: Formula) -> Formula:
    return _collect([(_product(m, n), c * d) for m, c in left for n, d in right])


def _product(left: Monomial, right: Monomial) -> Monomial:
    powers = dict(left)
    for atom, power in right:
        powers[atom] = powers.get(atom, 0) + power
    return tuple(item for item in sorted(powers.items()) if item[1])


@lru_cache(maxsize=4096)
def divide(left: Formula, right: Formula, divisor: int) -> Formula:
    """The quotient, where `right`, whose value is `divisor`, is known to go evenly."""
    if left == right:
        return number(1)
    if len(right) != 1:
        return floor_divide(left, divisor)
    ((monomial, coefficient),) = right
    inverse = tuple((atom, -power) for atom, power in monomial)
    return multiply(left, ((inverse, 1 / Fraction(coefficient)),))


@lru_cache(maxsize=4096)
def floor_divide(formula: Formula, divisor: int) -> Formula:
    whole: list[tuple[Monomial, Coefficient]] = []
    rest: list[tuple[Monomial, Coefficient]] = []
    for monomial, coefficient in formula:
        if not monomial:
            whole.append(((), coefficient // divisor))
            rest.append(((), coefficient % divisor))
        elif coefficient % divisor == 0 and all(power > 0 for _, power in monomial):
            whole.append((monomial, coefficient // divisor))
        else:
            rest.append((monomial, coefficient))
    remainder = _collect(rest)
    if is_number(remainder):
        return _collect(whole)
    factor = _common_factor(remainder, divisor)
    if factor > 1:
        reduced = _collect([(monomial, c // factor) for monomial, c in remainder])
        return add(_collect(whole), floor_divide(reduced, divisor // factor))
    inner, offset = _atom_plus_number(remainder)
    if inner and inner[0] == "floor":
        _, numerator, first = inner
        merged = floor_divide(add(numerator, number(offset * first)), first * divisor)
        return add(_collect(whole), merged)
    return add(_collect(whole), of_atom(Rounding(("floor", remainder, divisor))))


def clamp(formula: Formula) -> Formula:
    """max(formula, 0): a sequence that is too short becomes empty."""
    if is_never_negative(formula):
        return formula
    inner, offset = _atom_plus_number(formula)
    if inner and inner[0] == "clamp":
        formula = add(inner[1], number(offset))
    return of_atom(Rounding(("clamp", formula)))


def _common_factor(formula: Formula, divisor: int) -> int:
    """The largest number that divides `divisor`, and each term but the constant one."""
    for monomial, coefficient in formula:
        if isinstance(coefficient, Fraction) or any(n < 0 for _, n in monomial):
            return 1
        divisor = math.gcd(divisor, coefficient) if monomial else divisor
    return divisor


def _atom_plus_number(formula: Formula) -> tuple[Atom | None, Coefficient]:
    terms = dict(formula)
    offset = terms.pop((), 0)
    if len(terms) == 1:
        ((monomial, coefficient),) = terms.items()
        if coefficient == 1 and len(monomial) == 1 and monomial[0][1] == 1:
            return monomial[0][0], offset
    return None, offset


def substitute(formula: Formula, replace: Callable[[Atom], Formula]) -> Formula:
    """The normal form of a formula with each leaf replaced."""
    values: dict[Atom, Formula] = {leaf: replace(leaf) for leaf in leaves(formula)}
    for atom in inner_first(formula):
        inner = _with_values(atom[1], values)
        is_floor = atom[0] == "floor"
        values[atom] = floor_divide(inner, atom[2]) if is_floor else clamp(inner)
    return _with_values(formula, values)


def _with_values(formula: Formula, values: dict[Atom, Formula]) -> Formula:
    total: Formula = ()
    for monomial, coefficient in formula:
        term = number(coefficient)
        for atom, power in monomial:
            factor = values[atom]
            for _ in range(abs(power)):
                term = multiply(term, factor) if power > 0 else divide(term, factor, 1)
        total = add(total, term)
    return total


def to_text(
    formula: Formula, name: Callable[[Atom], str] = lambda atom: atom[1]
) -> str:
    """The formula as text, with `name` giving that of each leaf. Hashes hold this text."""
    texts: dict[Atom, str] = {leaf: name(leaf) for leaf in leaves(formula)}
    for atom in inner_first(formula):
        if atom[0] == "floor":
            texts[atom] = f"{_factor_text(atom[1], texts)} // {atom[2]}"
        else:
            texts[atom] = f"max({_text(atom[1], texts)}, 0)"
    return _text(formula, texts)


def as_fraction(formula: Formula) -> tuple[Formula, Formula] | None:
    """A numerator and a denominator, if the formula has fractions or negative powers."""
    below: dict[Atom, int] = {}
    for monomial, _ in formula:
        for atom, power in monomial:
            if power < 0:
                below[atom] = max(below.get(atom, 0), -power)
    scale = math.lcm(*(coefficient.denominator for _, coefficient in formula))
    if not below and scale == 1:
        return None
    denominator: Formula = ((tuple(sorted(below.items())), scale),)
    return multiply(formula, denominator), denominator


def written_terms(formula: Formula) -> Iterator[tuple[int, list[Atom]]]:
    """The coefficient and the factors of each term, with those to subtract last."""
    for monomial, coefficient in sorted(formula, key=lambda t: (t[1] < 0, not t[0])):
        yield int(coefficient), [atom for atom, n in monomial for _ in range(n)]


def _text(formula: Formula, texts: dict[Atom, str]) -> str:
    if fraction := as_fraction(formula):
        above, under = _factor_text(fraction[0], texts), _text(fraction[1], texts)
        return f"{above} // ({under})" if " " in under else f"{above} // {under}"
    text = ""
    for coefficient, atoms in written_terms(formula):
        factors = [texts[atom] for atom in atoms]
        if abs(coefficient) != 1 or not factors:
            factors.insert(0, str(abs(coefficient)))
        if len(factors) > 1 or (coefficient < 0 and not text):
            factors = [f"({f})" if " // " in f else f for f in factors]
        sign = (" - " if text else "-") if coefficient < 0 else (" + " if text else "")
        text += sign + " * ".join(factors)
    return text or "0"


def _factor_text(formula: Formula, texts: dict[Atom, str]) -> str:
    text = _text(formula, texts)
    return f"({text})" if len(formula) > 1 else text
