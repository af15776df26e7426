"""Tensors that come from dims, numbers or a weight, and from no other's values."""

from __future__ import annotations

from typing import Any

from codegen.diagnostics import Mistake
from codegen.dims import UNKNOWN, Dim, TensorType, as_dim
from codegen.dims.tensor_type import (
    FLOAT,
    INTEGER_ENDS,
    LARGEST_FLOAT,
    Number,
    constant_type,
)
from codegen.layers.declaration import Option, layer
from codegen.layers.initializers import INITIALIZER, ZEROS
from codegen.layers.kinds import DTYPE, NEW_DIM, Kind, ListOf
from codegen.layers.reshaping import name_dims, with_owner
from codegen.layers.rule import Rule
from codegen.layers.sequence import SEQUENCE_AXIS
from codegen.layers.traits import AxisUse


class Scalar(Kind):
    description = "a number, `true` or `false`"

    def convert(self, value: Any) -> Number:
        if not isinstance(value, int | float) or value != value:
            raise self.refuse(value)
        return value


SCALAR = Scalar()
SHAPE = ListOf(NEW_DIM, may_be_empty=True)


def in_dtype(value: Number, dtype: str, option: str = "value") -> Number:
    """A number as an element of a tensor, which must be able to hold it."""
    if dtype == "bool" and value in (0, 1):
        return bool(value)
    if dtype in (FLOAT, "?"):
        if abs(value) <= LARGEST_FLOAT or abs(value) == float("inf"):
            return value + 0.0  # the hash has no -0.0
    elif dtype != "bool" and -INTEGER_ENDS[dtype] <= value < INTEGER_ENDS[dtype]:
        if value == int(value):
            return int(value)
    raise Mistake(f"{dtype} cannot hold the value {value}", option=option)


def _lengths(dim: Dim) -> TensorType:
    if dim is UNKNOWN:
        return TensorType((), "int32")
    if dim.is_static:
        return constant_type(dim.static_size)
    if dim.batch is None:
        raise Mistake(f"a row's result cannot depend on the size of `{dim}`")
    return TensorType((dim.batch,), "int32")


@layer("length", {"axis": SEQUENCE_AXIS}, axes=AxisUse(takes_any_rank=True))
def length(rule: Rule) -> TensorType:
    """The length of each sequence of `x`, as int32 `[batch]`."""
    return _lengths(rule.sequence_axis(rule.inputs[0]))


@layer("size", {"dim": Option(NEW_DIM, "The dim.")}, arity=0, positional=("dim",))
def size(rule: Rule) -> TensorType:
    """A static dim's size as a number, or a dynamic dim's lengths as int32 `[batch]`."""
    return _lengths(as_dim(rule.options["dim"]))


@layer("range", {"dim": Option(NEW_DIM, "The dim.")}, arity=0, positional=("dim",))
def positions(rule: Rule) -> TensorType:
    """0, 1, 2, ... along `dim`, as int32."""
    dim = rule.new_dim("dim", "positions", static=False)
    if dim.kind == "batch":
        raise Mistake("a row's result cannot depend on its place in the batch")
    return with_owner(rule, TensorType((dim,), "int32"))


@layer(
    "constant",
    {
        "value": Option(
            ListOf(SCALAR),
            "A number, or a list of one for each element of the last dim.",
        ),
        "shape": Option(SHAPE, "The dims. Default: none, or one for a list.", None),
        "dtype": Option(DTYPE, "Default: bool for bool values, else float32.", None),
    },
    arity=0,
    positional=("value",),
)
def constant(rule: Rule) -> TensorType:
    """A tensor that is filled with `value`."""
    values, shape = rule.options["value"], rule.options["shape"]
    is_bool = all(isinstance(value, bool) for value in values)
    dtype = rule.options["dtype"] or ("bool" if is_bool else FLOAT)
    values = tuple(in_dtype(value, dtype) for value in values)
    rule.options.update(value=values, dtype=dtype)
    if shape is None:
        shape = (len(values),) if values[1:] else ()
    x = TensorType(name_dims(rule, "shape", shape), dtype)
    if values[1:] and (not x.dims or x.dims[-1].size != len(values)):
        message = f"a list of {len(values)} values does not fit the last dim of {x}"
        raise Mistake(message, option="value")
    if not x.dims and constant_type(values[0]).dtype == dtype:
        return constant_type(values[0])
    return with_owner(rule, x)


@layer(
    "variable",
    {
        "shape": Option(SHAPE, "The dims, all static."),
        "weight_init": Option(INITIALIZER, "The first values of `weight`.", ZEROS),
    },
    arity=0,
    has_weights=True,
)
def variable(rule: Rule) -> TensorType:
    """A learned tensor: its `weight`, with the dims `shape` in that order."""
    dims = name_dims(rule, "shape", rule.options["shape"])
    for dim in dims:
        if not dim.is_static:
            raise Mistake(
                f"a weight has only static dims, and `{dim}` is not",
                hint="`expand` or `resize` gives the result a dynamic dim",
                option="shape",
            )
    needs_axes = rule.options["weight_init"].name in ("variance_scaling", "orthogonal")
    if needs_axes and not dims:
        raise Mistake(
            "this initialiser needs a weight with at least one dim",
            hint="use a number, `normal` or `uniform`",
            option="weight_init",
        )
    rule.weight("weight", *dims)
    return TensorType(dims)
