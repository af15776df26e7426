"""The text of an `eval` layer, put together from the elementwise nodes of one layer."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from enum import IntEnum

from codegen.targets.python.code import literal
from codegen.targets.returnn.net import Layer, Previous

Source = Layer | Previous


class Binding(IntEnum):
    """How tightly the outermost operator of a formula binds."""

    COMPARISON = 0
    SUM = 1
    PRODUCT = 2
    SIGN = 3
    POWER = 4
    ATOM = 5


@dataclass(frozen=True)
class Formula:
    parts: tuple[str | Source, ...]
    binding: Binding = Binding.ATOM

    @property
    def sources(self) -> list[Source]:
        return list(dict.fromkeys(p for p in self.parts if not isinstance(p, str)))

    @property
    def text(self) -> str:
        places = {source: place for place, source in enumerate(self.sources)}
        return "".join(
            part if isinstance(part, str) else f"source({places[part]})"
            for part in self.parts
        )

    def at_least(self, binding: int) -> Formula:
        return self if self.binding >= binding else Formula(("(", *self.parts, ")"))


Operand = Formula | Source | bool | int | float


def as_formula(value: Operand) -> Formula:
    if isinstance(value, Formula):
        return value
    if isinstance(value, Layer | Previous):
        return Formula((value,))
    if not math.isfinite(value):
        return Formula((f"float('{value}')",))
    text = literal(value)
    return Formula((text,), Binding.SIGN if text.startswith("-") else Binding.ATOM)


def number(value: bool | int | float, dtype: str) -> Formula:
    if dtype == "int64":
        return Formula((f"tf.constant({int(value)}, 'int64')",))
    return as_formula({"bool": bool, "int32": int, "float32": float}[dtype](value))


def apply(template: str, *operands: Operand) -> Formula:
    """A call, in which `{0}` is the first operand. `({0})` is for one next to an operator."""
    parts: list[str | Source] = []
    for place, piece in enumerate(re.split(r"(?<!\w)(\(\{\d\}\))|(\{\d\})", template)):
        if piece and place % 3 == 0:
            parts.append(piece)
        elif piece:
            operand = as_formula(operands[int(piece.strip("({})"))])
            parts += operand.at_least(Binding.ATOM if place % 3 == 1 else 0).parts
    return Formula(tuple(parts))


_BINDINGS = {
    **dict.fromkeys(("<", "<=", ">", ">="), Binding.COMPARISON),
    **dict.fromkeys(("+", "-"), Binding.SUM),
    **dict.fromkeys(("*", "/", "//", "%"), Binding.PRODUCT),
    "**": Binding.POWER,
}


def infix(left: Operand, symbol: str, right: Operand) -> Formula:
    binding = _BINDINGS[symbol]
    groups_left = binding in (Binding.SUM, Binding.PRODUCT)
    first = as_formula(left).at_least(binding + (not groups_left))
    second = as_formula(right).at_least(binding + 1)
    return Formula((*first.parts, f" {symbol} ", *second.parts), binding)


def negated(value: Operand) -> Formula:
    return Formula(
        ("-", *as_formula(value).at_least(Binding.POWER).parts), Binding.SIGN
    )


def cast(value: Operand, dtype: str) -> Formula:
    return apply(f"tf.cast({{0}}, '{dtype}')", value)
