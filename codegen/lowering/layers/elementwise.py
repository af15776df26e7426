"""Operators and functions that work on each element alone."""

from __future__ import annotations

import math

from codegen.dims.tensor_type import INTEGER_ENDS
from codegen.lowering.arithmetic import SYMBOLS, applied
from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.references import Setting
from codegen.lowering.values import Value
from codegen.pycode.build import call, infix, joined
from codegen.pycode.tree import Name

# Instances of a module that differ only in these share a class.
_ACTIVATIONS = """swish tanh sigmoid relu relu6 gelu gelu_tanh elu selu softplus
    softsign""".split()
_FUNCTIONS = """abs sign square exp sqrt rsqrt log log1p log_sigmoid floor ceil round
    sin cos stop_gradient negative logical_not""".split()


def aligned_operands(op: Op, guarded: int | None = None) -> list[Value]:
    """The operands, ready to broadcast. One may be guarded against poles."""
    operands = list(op.operands)
    if guarded is not None and operands[guarded].constant is None:
        operands[guarded] = op.guarded(operands[guarded])
    return [operand.aligned(op.dims) for operand in operands]


@lowers(*(name for name in SYMBOLS if name not in _FUNCTIONS))
def operator(op: Op) -> Code:
    symbol = SYMBOLS[op.node.class_name]
    if symbol == "+" and (terms := _widest_first(op)):
        return joined("+", (term.aligned(op.dims) for term in terms))
    left, right = aligned_operands(op, 1 if op.node.traits.has_poles else None)
    if symbol in ("+", "-", "*"):
        left, right = _compact(op, 0) or left, _compact(op, 1) or right
    return infix(left, symbol, right)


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
    terms = Op(op.context, op.frame, first).operands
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


@lowers("power")
def power(op: Op) -> Code:
    number = op.operands[1].constant
    is_smooth = number is not None and number >= 0 and number % 1 == 0
    base, exponent = aligned_operands(op, None if is_smooth else 0)
    return call("power", base.as_tensor(), exponent)


@lowers("minimum", "maximum")
def extreme(op: Op) -> Code:
    first, second = aligned_operands(op)
    return call(op.node.class_name, first.as_tensor(), second)


@lowers("logaddexp")
def logaddexp(op: Op) -> Code:
    return call("logaddexp", *(x.as_tensor() for x in aligned_operands(op)))


@lowers(*_FUNCTIONS)
def function(op: Op) -> Code:
    name = op.node.class_name
    return applied(name, op.guarded(op.x) if op.node.traits.has_poles else op.x)


@lowers(*_ACTIVATIONS)
def activation(op: Op) -> Code:
    return call(Setting(Name(op.node.class_name), "activation"), op.x)


@lowers("mish")
def mish(op: Op) -> Code:
    x = op.let("input", op.x)
    return infix(x, "*", call("tanh", call("softplus", x)))


@lowers("leaky_relu", options="slope")
def leaky_relu(op: Op) -> Code:
    return call("leaky_relu", op.x, op.option("slope"))


@lowers("clip", options="min max")
def clip(op: Op) -> Code:
    end = INTEGER_ENDS.get(op.dtype, math.inf)  # nothing lies past a bound out there
    bounds = {
        name: op.option(name) if op.x.is_float else Setting(int(value), name)
        for name in ("min", "max")
        if abs(value := op.options[name]) < end
    }
    if not bounds:
        return op.x.code
    function = (
        "clip" if len(bounds) == 2 else "at_least" if "min" in bounds else "at_most"
    )
    return call(function, op.x, *bounds.values())
