"""Random values in training, and the dropping of whole instances."""

from __future__ import annotations

from codegen.diagnostics import Mistake
from codegen.dims import UNKNOWN, TensorType
from codegen.dims.tensor_type import pair
from codegen.layers.declaration import LayerClass, Option, layer
from codegen.layers.initializers import check_first_value
from codegen.layers.kinds import NON_NEGATIVE, RATE, REAL, TENSOR
from codegen.layers.reshaping import name_dims, with_owner
from codegen.layers.rule import Rule
from codegen.layers.sources import SHAPE
from codegen.layers.traits import AxisUse

_SHAPE_OPTIONS = {
    "shape": Option(SHAPE, "The dims. Default: none, so one value for all rows.", None),
    "like": Option(TENSOR, "In place of `shape`: a tensor with those dims.", None),
}
_TRAITS = {
    "arity": 0,
    "draws": lambda options: True,
    "axes": AxisUse(takes_any_rank=True),
    "is_later": True,
}


@layer(
    "random_normal",
    {
        **_SHAPE_OPTIONS,
        "mean": Option(REAL, "The mean.", 0.0),
        "stddev": Option(NON_NEGATIVE, "The standard deviation.", 1.0),
    },
    **_TRAITS,
)
def random_normal(rule: Rule) -> TensorType:
    """In training, new normal values at each call and step. Otherwise `mean`."""
    return _drawn(rule, "mean", "stddev")


@layer(
    "random_uniform",
    {
        **_SHAPE_OPTIONS,
        "min": Option(REAL, "The lower bound.", 0.0),
        "max": Option(REAL, "The upper bound.", 1.0),
    },
    **_TRAITS,
)
def random_uniform(rule: Rule) -> TensorType:
    """In training, new uniform values at each call and step. Otherwise their mean."""
    low, high = rule.options["min"], rule.options["max"]
    if low > high:
        raise Mistake(f"`min`, {low:g}, is above `max`, {high:g}", option="min")
    return _drawn(rule, "min", "max")


def _drawn(rule: Rule, *numbers: str) -> TensorType:
    for option in numbers:
        check_first_value(rule.options[option], option)
    like, shape = rule.tensor("like"), rule.options["shape"]
    if like is None:
        dims = name_dims(rule, "shape", shape or ())
        rule.options["shape"] = dims or None
        return with_owner(rule, TensorType(dims))
    if shape is not None:
        raise Mistake("give either `shape` or `like`", option="like")
    return TensorType(like.dims)


def _coin(rule: Rule) -> TensorType:
    return TensorType((), "bool")


def _layer_drop(rule: Rule) -> TensorType:
    result, x = rule.sources
    is_alike = len(result.dims) == len(x.dims) == len(pair(x.dims, result.dims))
    if UNKNOWN not in (*result.dims, *x.dims) and not is_alike:
        raise Mistake(
            f"`layer_drop` would give the first input, {x}, in place of {result}",
            hint="it needs a result with the dims of that input",
        )
    return TensorType(rule.broadcast([0, 1]), rule.promote([0, 1]))


# The two nodes that the option `layer_drop` adds to an instance.
COIN = LayerClass(
    "layer_drop_coin",
    _coin,
    "In training, true at the rate `rate`.",
    {"rate": Option(RATE, "")},
    draws=lambda options: True,
    precedes_loops=True,
)
LAYER_DROP = LayerClass(
    "layer_drop",
    _layer_drop,
    "An instance's result, or its first input where `dropped` is true.",
    elementwise=True,
    broadcasts=("dropped",),
)
