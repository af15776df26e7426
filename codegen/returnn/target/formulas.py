"""The formula of an `eval` layer, put together from the elementwise nodes of one layer."""

from __future__ import annotations

import math
from dataclasses import dataclass

from codegen.dims.tensor_type import Number, as_number
from codegen.pycode import build
from codegen.pycode.tree import Atom, Expression
from codegen.returnn.target.net import Layer, Previous

Source = Layer | Previous


@dataclass(frozen=True)
class Formula:
    code: Expression

    @property
    def sources(self) -> list[Source]:
        found = dict.fromkeys(self.code.references)
        return [source for source in found if isinstance(source, Layer | Previous)]

    @property
    def numbered(self) -> Expression:
        """With `source(0)` for the first of its sources, and so on."""
        places: dict[object, int] = {x: i for i, x in enumerate(self.sources)}
        return self.code.filled(lambda source: build.call("source", places[source]))

    @property
    def text(self) -> str:
        return self.numbered.text()


Operand = Formula | Expression | Number


def word(text: str) -> Atom:
    """A plain word, in the quotes that fit inside those of the formula."""
    return Atom(f"'{text}'")


def as_formula(value: Operand) -> Formula:
    if isinstance(value, float) and not math.isfinite(value):
        return apply("float", word(str(value)))
    return Formula(build.tree(value))


def number(value: Number, dtype: str) -> Formula:
    plain = as_formula(as_number(value, dtype))
    return apply("tf.constant", plain, word(dtype)) if dtype == "int64" else plain


def apply(function: str, *operands: Operand, **keywords: Operand) -> Formula:
    return Formula(build.call(function, *map(as_formula, operands), **keywords))


def listed(*items: Operand) -> Formula:
    return Formula(build.tree(list(map(as_formula, items))))


def infix(left: Operand, symbol: str, right: Operand) -> Formula:
    return Formula(build.infix(as_formula(left), symbol, as_formula(right)))


def negated(value: Operand) -> Formula:
    return Formula(build.prefix("-", as_formula(value)))


def cast(value: Operand, dtype: str) -> Formula:
    return apply("tf.cast", value, word(dtype))


def where(condition: Operand, then: Operand, otherwise: Operand) -> Formula:
    return apply("tf.where", condition, then, otherwise)


def following(index: Operand, value: Operand) -> Formula:
    """`value`, but RETURNN sees that it has the dims of `index` too, and its steps."""
    return where(infix(index, ">=", 0), value, value)
