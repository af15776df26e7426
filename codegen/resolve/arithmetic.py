"""Arithmetic on numbers and dims, before the model runs."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from codegen.diagnostics import Mistake, Position
from codegen.dims import Dim, as_dim
from codegen.layers import LayerClass
from codegen.layers.kinds import Word, describe
from codegen.spec import limits

MAX_NUMBER = 2**63
_DIM_OPERATORS = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "floor_divide": operator.floordiv,
}


def at(position: Position, function: Callable[..., Any], *operands: Any) -> Any:
    """Calls a function, and gives its mistake a position if it has none."""
    try:
        return function(*operands)
    except Mistake as mistake:
        mistake.position = mistake.position or position
        raise


def fold(op: LayerClass, *operands: Any) -> Any:
    """An operator's or a function's value on numbers or dims."""
    for operand in operands:
        if isinstance(operand, Word):
            raise operand.mistake
        if not isinstance(operand, int | float | Dim):
            raise Mistake(f"expected a number or a dim, not {describe(operand)}")
    if any(isinstance(operand, Dim) for operand in operands):
        if op.name not in _DIM_OPERATORS or any(isinstance(o, float) for o in operands):
            raise Mistake(
                "dims allow only `+`, `-`, `*`, `/` and `//`, with whole numbers",
                hint="`size(DIM)` is a dim's size as a number",
            )
        return _within_limits(_DIM_OPERATORS[op.name](*map(as_dim, operands)))
    assert op.fold is not None
    try:
        result = op.fold(*operands)
    except OverflowError:
        message = f"this `{op.name}` is past the limit of about 1e308 on numbers"
        raise Mistake(message) from None
    except (ArithmeticError, ValueError):
        numbers = " and ".join(map(str, operands))
        raise Mistake(f"`{op.name}` of {numbers} has no value") from None
    if isinstance(result, int) and abs(result) >= MAX_NUMBER:
        raise Mistake("the result is past the limit of 2**63 on whole numbers")
    if result != result and isinstance(result, float):
        raise Mistake(f"this `{op.name}` gives NaN")
    return result


def _within_limits(dim: Dim) -> Dim:
    """Products of sums, and dims that are defined by one another, grow very fast."""
    count = sum(abs(power) for monomial, _ in dim.formula for _, power in monomial)
    pending = [dim]
    while pending and count <= limits.MAX_DIM_OPERATORS:
        recipe = pending.pop().recipe
        # A layer's dim ends the search: the code has a variable for its lengths.
        operands = [d for d in recipe[1] if "." not in d.path] if recipe else []
        count, pending = count + bool(recipe), pending + operands
    if count > limits.MAX_DIM_OPERATORS:
        limit = limits.MAX_DIM_OPERATORS
        raise Mistake(f"this dim's arithmetic is past the limit of {limit} operators")
    if abs(dim.size or 0) >= MAX_NUMBER:
        raise Mistake("the result is past the limit of 2**63 on whole numbers")
    return dim
