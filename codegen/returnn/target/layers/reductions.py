"""Layers that combine the elements of an axis."""

from __future__ import annotations

from codegen.returnn.target.formulas import as_formula, infix, number, where
from codegen.returnn.target.layers.elementwise import activated
from codegen.returnn.target.net import Previous
from codegen.returnn.target.op import Op, Value
from codegen.returnn.target.support import lowers

_MODES = ("sum", "mean", "max", "min", "logsumexp", "any", "all")
_MOST_SOFTMAX_AXES = 5  # in oneDNN's kernel; log_softmax has no such limit


@lowers(*(f"reduce_{mode}" for mode in _MODES), options="axis")
def reduce(op: Op) -> Value:
    mode, axes = op.node.class_name.removeprefix("reduce_"), op.options["axis"]
    source = op.input(as_numbers=True)
    layer = op.layer(
        mode, "reduce", source, mode=mode, axis=list(axes) if axes[1:] else axes[0]
    )
    dynamic = [axis for axis in axes if axis.is_dynamic]
    if mode not in ("max", "min", "logsumexp") or not dynamic:
        return layer
    layer.type, result = op.type, as_formula(layer)
    for axis in dynamic:  # RETURNN gives an extreme value for an empty sequence
        zero = number(0, op.type.dtype)
        result = where(infix(op.lengths(axis, source), ">", 0), result, zero)
    return result


@lowers("argmax", "argmin", options="axis")
def extreme(op: Op) -> Value:
    mode, axis = op.node.class_name, op.options["axis"]
    layer = op.layer(mode, "reduce", op.input(as_numbers=True), mode=mode, axis=axis)
    if axis.is_static:
        return layer
    return op.layer(mode, "reinterpret_data", layer, set_sparse=False)


@lowers("dot", options="reduce")
def dot(op: Op) -> Value:
    axes = op.options["reduce"]
    if not axes:
        return op.result(infix(op.operand(0), "*", op.operand(1)))
    sources = [op.input(index, as_numbers=True) for index in (0, 1)]
    return op.layer("dot", "dot", sources, reduce=list(axes) if axes[1:] else axes[0])


@lowers("softmax", "log_softmax", options="axis")
def softmax(op: Op) -> Value:
    name = op.node.class_name
    if name == "softmax" and len(op.type.dims) > _MOST_SOFTMAX_AXES:
        return op.layer(
            name, "activation", _softmax(op, "log_softmax"), activation="exp"
        )
    return _softmax(op, name)


def _softmax(op: Op, name: str) -> Value:
    axis = op.options["axis"]
    if op.type.static_dims == [axis]:
        return activated(op, name) or op.layer(
            name, "activation", op.input(), activation=name
        )
    log_space = name == "log_softmax" or None
    if axis.is_static:
        return op.layer(
            name, "softmax_over_spatial", op.input(), axis=axis, log_space=log_space
        )
    return op.block(name, "softmax_layer", op.input(), axis, log_space=log_space)


@lowers("cumsum", options="axis reverse exclusive")
def cumsum(op: Op) -> Value:
    axis, is_exclusive = op.options["axis"], op.options["exclusive"]
    if op.stepwise:
        total = op.layer("total", "eval", initial_output=0)
        total.options |= {
            "from": [op.sequence(), Previous(total)],
            "eval": "source(0) + source(1)",
        }
        total.type = op.type
        return Previous(total) if is_exclusive else total
    source = op.input(as_numbers=True)
    flags = {name: op.options[name] or None for name in ("reverse", "exclusive")}
    return op.block("cumsum", "cumsum_layer", source, axis, **flags)
