"""The `mask` of attention: a condition on the positions of a query and a key."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from codegen.diagnostics import Mistake
from codegen.dims import UNKNOWN, Dim, TensorType
from codegen.layers.kinds import INTEGER, Kind, Slot
from codegen.layers.rule import Rule
from codegen.layers.traits import Options

# A variable's name, a tensor's `Slot`, a number, or a class's name followed by its operands.
Term = str | int | tuple[Any, ...]

_LOGIC = ("logical_and", "logical_or", "logical_not")
_COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
DIVISIONS = ("floor_divide", "modulo")
_ARITHMETIC = ("add", "subtract", "multiply", "negative", "abs", "minimum", "maximum")
# Formatting its code takes long, and a stream computes it for each range of keys.
MAX_MASK_TERMS = 200
_EXAMPLE = "`abs(query - key) <= 8`"


class Mask(Kind):
    description = f"a condition on the positions `query` and `key`, such as {_EXAMPLE}"
    variables = ("query", "key")

    def convert(self, value: Any) -> Term | None:
        if value is False:
            raise Mistake("this mask is always false, so it would hide every key")
        if _count_terms(value) > MAX_MASK_TERMS:
            raise Mistake(f"this mask passes the limit of {MAX_MASK_TERMS} terms")
        return None if value is True else self._condition(value)

    def _condition(self, term: Any) -> Term:
        if isinstance(term, bool | Slot):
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
        if isinstance(term, Slot):
            return term
        if not isinstance(term, tuple) or not term:
            return str(term) if term in self.variables else INTEGER.convert(term)
        name, *operands = term
        if name not in (*_ARITHMETIC, *DIVISIONS):
            raise Mistake(
                f"a mask cannot compute positions with `{name}`",
                hint="they are whole numbers, with `+`, `-`, `*`, `//`, `%`, `abs`, "
                "`min` and `max`",
            )
        numbers = tuple(map(self._number, operands))
        if name in DIVISIONS and not (
            isinstance(numbers[1], int | Slot) and numbers[1]
        ):
            raise Mistake("a mask can divide neither by 0 nor by a position")
        return (name, *numbers)


def _count_terms(term: object) -> int:
    return 1 + sum(map(_count_terms, term[1:])) if isinstance(term, tuple) else 1


MASK = Mask()
CAUSAL = ("less_equal", "key", "query")


def full_mask(options: Options) -> Term | None:
    """The `mask` of a self-attention, together with its `causal`."""
    mask: Term | None = options["mask"]
    if not options["causal"]:
        return mask
    return CAUSAL if mask is None else ("logical_and", CAUSAL, mask)


def slots_in(term: Term | None, reader: str = "") -> Iterator[tuple[Slot, str]]:
    """Each tensor of a mask, with the class that reads it."""
    if isinstance(term, Slot):
        yield term, reader
    elif isinstance(term, tuple):
        for operand in term[1:]:
            yield from slots_in(operand, term[0])


def check_mask_inputs(rule: Rule, x: TensorType, axis: Dim) -> None:
    for slot, reader in slots_in(rule.options["mask"]):
        index = rule.slots[slot]
        tensor, is_condition = rule.inputs[index], reader in ("", *_LOGIC)
        if tensor.dtype == "?" or UNKNOWN in tensor.dims:
            continue
        if tensor.is_float or (tensor.dtype == "bool") != is_condition:
            raise Mistake(
                f"the mask needs {'a bool' if is_condition else 'a whole number'} "
                f"where it reads a tensor of {tensor.dtype}",
                hint="compare it" if is_condition else "use `cast(..., dtype=int32)`",
                option="mask",
            )
        allowed = [dim for dim in x.dims if dim in (x.batch, axis)]
        if not set(tensor.dims) <= set(allowed):
            raise Mistake(
                f"the mask reads {tensor}, but takes only a value for all, or one "
                f"for each of {x.with_dims(allowed)}",
                option="mask",
            )
        if not is_condition:
            rule.inputs[index] = tensor._replace(dtype="int32")
