"""The `mask` of attention: a condition on the positions of a query and a key."""

from __future__ import annotations

from typing import Any

from codegen.diagnostics import Mistake
from codegen.layers.kinds import INTEGER, Kind

# A variable's name, a number, or a class's name followed by its operands.
Term = str | int | tuple[Any, ...]

_LOGIC = ("logical_and", "logical_or", "logical_not")
_COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
_DIVISIONS = ("floor_divide", "modulo")
_ARITHMETIC = ("add", "subtract", "multiply", "negative", "abs", "minimum", "maximum")
_EXAMPLE = "`abs(query - key) <= 8`"


class Mask(Kind):
    description = f"a condition on the positions `query` and `key`, such as {_EXAMPLE}"
    variables = ("query", "key")

    def convert(self, value: Any) -> Term | None:
        if value is False:
            raise Mistake("this mask is always false, so it would hide every key")
        return None if value is True else self._condition(value)

    def _condition(self, term: Any) -> Term:
        if isinstance(term, bool):
            return term
        name, *operands = term if isinstance(term, tuple) and term else (None,)
        if name in _LOGIC:
            return (name, *map(self._condition, operands))
        if name in _COMPARISONS:
            return (name, *map(self._number, operands))
        if name is None and term not in self.variables:
            raise self.refuse(term)
        raise Mistake(
            "a mask needs a condition here, not a number",
            hint=f"compare it, as in {_EXAMPLE}",
        )

    def _number(self, term: Any) -> Term:
        if not isinstance(term, tuple) or not term:
            return str(term) if term in self.variables else INTEGER.convert(term)
        name, *operands = term
        if name not in (*_ARITHMETIC, *_DIVISIONS):
            raise Mistake(
                f"a mask cannot compute positions with `{name}`",
                hint="they are whole numbers, with `+`, `-`, `*`, `//`, `%`, `abs`, "
                "`min` and `max`",
            )
        numbers = tuple(map(self._number, operands))
        if name in _DIVISIONS and not (isinstance(numbers[1], int) and numbers[1]):
            raise Mistake("a mask can only divide by a fixed number other than 0")
        return (name, *numbers)


MASK = Mask()
