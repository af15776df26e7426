"""Inputs, other names for layers, and tensors that come from no other."""

from __future__ import annotations

from codegen.dims import TensorType
from codegen.returnn.target.formulas import apply, listed, word
from codegen.returnn.target.op import Op, Value
from codegen.returnn.target.support import lowers
from codegen.returnn.target.variables import initializer


@lowers("input")
def model_input(op: Op) -> Value:
    name = op.node.layer[-1]
    layer = op.net.given("data" if name == "data" else f"data:{name}")
    layer.type = op.type
    for dim in op.type.dynamic_dims:
        op.lowering.origins.setdefault(dim.formula, layer)
    return layer


@lowers("copy")
def copy(op: Op) -> Value:
    node, holder = op.node, op.net.holder
    passed = [n for n in node.scope.arguments.values() if op.lowering.is_passed(n)]
    if node not in passed or holder is None:
        return op.input()
    place = passed.index(node)
    if len(passed) == 1:
        holder.options["from"] = op.lowering.source(node.inputs[0])
        return op.layer("copy", "copy", op.net.given("data"))
    if not holder.options["from"]:
        head = {"class": "subnetwork", "from": [None] * len(passed)}
        holder.options = head | {"concat_sources": False} | holder.options | head
    holder.options["from"][place] = op.lowering.source(node.inputs[0])
    return op.layer("copy", "copy", op.net.given(f"data:{place}"))


@lowers("eval", "subnetwork", options="expr inputs")
def resolved(op: Op) -> Value:
    """The graph has turned these into other nodes and scopes. They are here to be listed."""
    raise AssertionError(op.node)


@lowers("constant", options="value shape dtype")
def constant(op: Op) -> Value:
    values, dtype = op.options["value"], op.type.dtype
    if len(values) == 1:
        single = op.constant(values[0], dtype)
        return op.expanded(single, TensorType((), dtype), op.type.dims)
    last = op.type.dims[-1]
    table = apply("tf.constant", listed(*values), word(dtype))
    chosen = apply("tf.gather", table, op.positions(last))
    row = op.evaluate("values", chosen, dtype)
    return op.expanded(row, TensorType((last,), dtype), op.type.dims)


@lowers("length", options="axis")
def length(op: Op) -> Value:
    return op.lengths(op.options["axis"], op.input())


@lowers("size", options="dim")
def size(op: Op) -> Value:
    return op.lengths(op.options["dim"])


@lowers("range", options="dim")
def positions(op: Op) -> Value:
    dim = op.options["dim"]
    return op.expanded(op.positions(dim), TensorType((dim,), "int32"), op.type.dims)


@lowers("variable", options="shape weight_init")
def variable(op: Op) -> Value:
    init = initializer(op.options["weight_init"], rank=len(op.options["shape"]))
    shape = list(op.type.dims)
    layer = op.layer("variable", "variable", shape=shape, init=init, param_name="W")
    return op.holds(layer, {"weight": "W"})
