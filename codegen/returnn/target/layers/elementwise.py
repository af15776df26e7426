"""Functions of each element. Those of one layer become one `eval`."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from codegen.dims.tensor_type import FLOAT
from codegen.pycode.build import subscript
from codegen.returnn.target.formulas import (
    Formula,
    Operand,
    apply,
    as_formula,
    cast,
    infix,
    listed,
    negated,
    number,
    where,
)
from codegen.returnn.target.net import Layer
from codegen.returnn.target.op import Op, Value
from codegen.returnn.target.support import lowers

INFIX = {
    **{"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "power": "**"},
    **{"floor_divide": "//", "modulo": "%", "less": "<", "less_equal": "<="},
    **{"greater": ">", "greater_equal": ">="},
}
# RETURNN finds these by name, and means what we mean.
ACTIVATIONS = {
    **{
        name: f"tf.nn.{name}"
        for name in "relu relu6 gelu elu selu swish softsign".split()
    },
    **{name: f"tf.{name}" for name in "sigmoid tanh exp sqrt sin cos".split()},
    **{name: f"tf.{name}" for name in "floor round abs sign square".split()},
    **{
        name: f"tf.math.{name}"
        for name in "log log1p log_sigmoid rsqrt ceil softplus".split()
    },
}
_FUNCTIONS = ACTIVATIONS | {
    name: f"tf.{name}"
    for name in """equal not_equal logical_and logical_or logical_not minimum maximum
    where stop_gradient""".split()
}


def _mish(x: Operand) -> Formula:
    return infix(x, "*", apply("tf.tanh", apply("tf.math.softplus", x)))


def _logaddexp(a: Operand, b: Operand) -> Formula:
    widened = (infix(x, "+", apply("tf.zeros_like", y)) for x, y in ((a, b), (b, a)))
    return apply("tf.reduce_logsumexp", listed(*widened), 0)


CALLS: dict[str, Callable[..., Formula]] = {
    **{name: partial(apply, function) for name, function in _FUNCTIONS.items()},
    "gelu_tanh": partial(apply, "tf.nn.gelu", approximate=True),
    "mish": _mish,
    "logaddexp": _logaddexp,
}


def activated(op: Op, name: str) -> Layer | None:
    """The layer under an activation, with the activation as its option, if it takes one."""
    (source,) = op.node.inputs
    layer = op.lowering.values.get(source)
    is_own = not source.is_result and op.lowering.readers[source] == 1
    if not is_own or not isinstance(layer, Layer) or layer.net is not op.net:
        return None
    if layer.options.get("class") == "linear" == source.class_name:
        layer.options["activation"] = name
    elif layer.block and source.class_name == "conv" and name in ACTIVATIONS:
        keywords = {**layer.block.keywords, "activation": name}
        layer.block = replace(layer.block, keywords=keywords)
    else:
        return None
    op.made.append(layer)
    return layer


def _away_from_poles(op: Op, index: int, x: Formula) -> Formula:
    """An operand with ones in the padding, where an infinity would spoil the gradients."""
    if op.node.inputs[index].type.constant is not None:
        return x
    is_real = [
        infix(op.positions(dim), "<", op.lengths(dim)) for dim in op.type.dynamic_dims
    ]
    loop = op.node.loop
    has_lengths = (
        loop and not loop.end and not (loop.choice and loop.choice.options["end_label"])
    )
    if loop and has_lengths and op.type.batch:
        step = op.step() if op.lowering.varies_in(op.node, loop) else 0
        is_real.append(infix(step, "<", op.lengths(loop.dim)))
    for condition in is_real:
        x = where(condition, x, number(1, op.types[index].dtype))
    return x


@lowers(*INFIX)
def operator(op: Op) -> Value:
    symbol, left, right = INFIX[op.node.class_name], op.operand(0), op.operand(1)
    exponent = op.node.inputs[1].type.constant
    if symbol in ("/", "//", "%"):
        right = _away_from_poles(op, 1, right)
    elif symbol == "**" and (exponent is None or exponent < 1 or exponent % 1):
        left = _away_from_poles(op, 0, left)
    return infix(left, symbol, right)


@lowers("negative")
def negative(op: Op) -> Value:
    return negated(op.operand())


@lowers(*CALLS)
def function(op: Op) -> Value:
    name = op.node.class_name
    if name in ("log", "log1p", "sqrt", "rsqrt"):
        return CALLS[name](_away_from_poles(op, 0, op.operand()))
    if name in ACTIVATIONS and (layer := activated(op, name)):
        return layer
    return CALLS[name](*map(op.operand, range(len(op.types))))


@lowers("leaky_relu", options="slope")
def leaky_relu(op: Op) -> Value:
    return apply("tf.nn.leaky_relu", op.operand(), op.options["slope"])


@lowers("clip", options="min max")
def clip(op: Op) -> Value:
    x, low, high = op.operand(), op.options["min"], op.options["max"]
    if math.isfinite(low) and math.isfinite(high):
        bounds = (number(bound, op.type.dtype) for bound in (low, high))
        return apply("tf.clip_by_value", x, *bounds)
    for name, bound in ("maximum", low), ("minimum", high):
        if math.isfinite(bound):
            x = CALLS[name](x, number(bound, op.type.dtype))
    return x


@lowers("cast", options="dtype sparse")
def convert(op: Op) -> Value:
    return op.result(cast(op.operand(), op.type.dtype))


@lowers("isin", options="values")
def isin(op: Op) -> Value:
    return is_one_of(op.operand(), op.options["values"])


def is_one_of(x: Operand, values: tuple[int, ...]) -> Formula:
    if len(values) == 1:
        return CALLS["equal"](x, values[0])
    column = subscript(as_formula(x), ..., None)
    return apply("tf.reduce_any", apply("tf.equal", column, listed(*values)), -1)


@lowers("one_hot", options="dim")
def one_hot(op: Op) -> Value:
    labels: Operand = op.input(as_numbers=True)
    if op.types[0].dtype != "int32":
        labels = cast(labels, "int32")
    is_label = CALLS["equal"](labels, op.positions(op.options["dim"]))
    return op.result(cast(is_label, FLOAT))
