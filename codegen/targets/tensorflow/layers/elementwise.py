"""Operators and functions that work on each element alone."""

from __future__ import annotations

import math

from codegen.dims.tensor_type import INTEGER_ENDS
from codegen.layers.elementwise import OPERATORS
from codegen.targets.python.code import call
from codegen.targets.tensorflow.frames import PRECEDENCE
from codegen.targets.tensorflow.op import Op, lowers
from codegen.targets.tensorflow.values import Value

_COMPARISON, _OR, _AND, _UNARY = 2, 3, 5, 8
_INFIX = {
    op.name: {"and": ("&", _AND), "or": ("|", _OR)}.get(
        symbol, (symbol, PRECEDENCE.get(symbol, _COMPARISON))
    )
    for (symbol, count), op in OPERATORS.items()
    if count == 2 and symbol != "**"
}
_FUNCTIONS = {
    **{name: f"tf.{name}" for name in ("abs", "sign", "square", "sigmoid", "tanh")},
    **{name: f"tf.{name}" for name in ("exp", "sqrt", "floor", "round", "sin", "cos")},
    **{
        name: f"tf.math.{name}"
        for name in ("log", "log1p", "rsqrt", "log_sigmoid", "ceil")
    },
    **{name: f"tf.nn.{name}" for name in ("relu", "relu6", "gelu", "elu", "selu")},
    **{name: f"tf.nn.{name}" for name in ("softplus", "softsign")},
    "stop_gradient": "tf.stop_gradient",
    "swish": "silu",
}
_WITH_POLES = ("exp", "sqrt", "rsqrt", "log", "log1p")


def aligned_operands(op: Op, guarded: int | None = None) -> list[Value]:
    """The operands, ready to broadcast. One may be guarded against poles."""
    operands = list(op.operands)
    if guarded is not None and operands[guarded].constant is None:
        operands[guarded] = op.guarded(operands[guarded])
    return [operand.aligned(op.dims) for operand in operands]


@lowers(*_INFIX)
def infix(op: Op) -> Value:
    symbol, level = _INFIX[op.node.class_name]
    if symbol == "+" and (terms := _widest_first(op)):
        text = " + ".join(term.aligned(op.dims).operand(level + 1) for term in terms)
        return Value(text, op.dims, precedence=level)
    left, right = aligned_operands(op, 1 if symbol in ("/", "//", "%") else None)
    if symbol in ("+", "-", "*"):
        left, right = _compact(op, 0) or left, _compact(op, 1) or right
    # Python would read `a < b == c` as a chain.
    text = f"{left.operand(level + (level == _COMPARISON))} {symbol} {right.operand(level + 1)}"
    return Value(text, op.dims, precedence=level)


def _widest_first(op: Op) -> list[Value]:
    """`c, a, b` for `a + b + c`, if only `c` has all the dims that `a + b` spans.

    Both sums can then be written into `c`, as in additive attention with a beam.
    """
    node, first = op.node, op.node.inputs[0]
    is_inner_sum = first.op is node.op and not first.is_result
    if not is_inner_sum or (first.region, first.layer) != (node.region, node.layer):
        return []
    last = op.operands[1]
    if not first.type.layout == last.dims == op.dims or first.type.dtype != op.dtype:
        return []
    terms = Op(op.lowering, op.frame, first).operands
    is_narrow = all(len(term.dims) < len(op.dims) for term in terms)
    return [last, *terms] if is_narrow else []


def _compact(op: Op, place: int) -> Value | None:
    """An operand as it was before its broadcast, if the other one has all the dims."""
    source, other = op.node.inputs[place], op.node.inputs[1 - place]
    compact = op.frame.values.get((source, "compact"))
    if compact is None or (other, "compact") in op.frame.values:
        return None
    has_all = source.type.layout == op.operands[1 - place].dims == op.dims
    return compact.aligned(op.dims) if has_all else None


@lowers("negative", "logical_not")
def prefix(op: Op) -> Value:
    symbol = "-" if op.node.class_name == "negative" else "~"
    return Value(symbol + op.x.operand(_UNARY + 1), op.dims, precedence=_UNARY)


@lowers("power")
def power(op: Op) -> str:
    exponent = op.operands[1].constant
    is_smooth = exponent is not None and exponent >= 0 and exponent % 1 == 0
    base, power = aligned_operands(op, None if is_smooth else 0)
    return call("tf.pow", base.as_tensor(), power)


@lowers("minimum", "maximum")
def extreme(op: Op) -> str:
    first, second = aligned_operands(op)
    return call(f"tf.{op.node.class_name}", first.as_tensor(), second)


@lowers("logaddexp")
def logaddexp(op: Op) -> str:
    return call("log_add_exp", *(x.as_tensor() for x in aligned_operands(op)))


@lowers(*_FUNCTIONS)
def function(op: Op) -> str:
    name = op.node.class_name
    return call(_FUNCTIONS[name], op.guarded(op.x) if name in _WITH_POLES else op.x)


@lowers("gelu_tanh")
def gelu_tanh(op: Op) -> str:
    return call("tf.nn.gelu", op.x, approximate=True)


@lowers("mish")
def mish(op: Op) -> Value:
    x = op.let("input", op.x)
    return Value(
        f"{x.operand()} * tf.tanh(tf.nn.softplus({x}))",
        op.dims,
        precedence=PRECEDENCE["*"],
    )


@lowers("leaky_relu")
def leaky_relu(op: Op) -> str:
    return call("tf.nn.leaky_relu", op.x, op.option("slope"))


@lowers("clip")
def clip(op: Op) -> str:
    end = INTEGER_ENDS.get(op.dtype, math.inf)  # nothing lies past a bound out there
    bounds = {
        name: op.option(name) if op.dtype == "float32" else op.setting(int(value), name)
        for name in ("min", "max")
        if abs(value := op.options[name]) < end
    }
    if len(bounds) == 2:
        return call("tf.clip_by_value", op.x, *bounds.values())
    for name, bound in bounds.items():
        return call("tf.maximum" if name == "min" else "tf.minimum", op.x, bound)
    return op.x.code
