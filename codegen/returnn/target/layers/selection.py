"""Layers that pick elements by position. Most gather, which respects each length."""

from __future__ import annotations

from typing import Any

from codegen.dims import Dim
from codegen.returnn.target.formulas import (
    Operand,
    Source,
    apply,
    as_formula,
    cast,
    infix,
)
from codegen.returnn.target.layers.dense import part
from codegen.returnn.target.net import Layer, Previous
from codegen.returnn.target.op import Op, Value
from codegen.returnn.target.support import lowers


def taken(
    op: Op, source: Source, position: Operand, axis: Dim, fill: Any = None
) -> Layer:
    """`source[position]` along `axis`, and `fill` or zero outside each sequence."""
    if not isinstance(position, Layer | Previous):
        position = op.evaluate("position", as_formula(position), "int32")
    return op.block("taken", "take_layer", source, position, axis, fill=fill or None)


def _new_axis(op: Op) -> Dim:
    x = op.types[0]
    dims = op.type.dims[len(op.type.dims) - len(x.dims) :]
    return dims[x.dims.index(op.options["axis"])]


@lowers("gather", options="position axis")
def gather(op: Op) -> Value:
    axis, index = op.options["axis"], op.node.inputs[1].type.constant
    if axis not in op.types[0].dims:  # pairing has renamed it
        axis = op.types[0].dims[op.node.inputs[0].type.dims.index(axis)]
    if index is not None and axis.is_static:
        return op.layer("gather", "gather", op.input(), axis=axis, position=int(index))
    if op.types[1].dtype == "int32":
        return taken(op, op.input(), op.input(1, as_numbers=True), axis)
    near = apply("tf.clip_by_value", op.operand(1), -1, 2**31 - 1)
    return taken(op, op.input(), cast(near, "int32"), axis)


@lowers("last", options="axis")
def last(op: Op) -> Value:
    source, axis = op.input(), op.options["axis"]
    if axis.is_static:
        return op.layer("last", "gather", source, axis=axis, position=axis.size - 1)
    return taken(op, source, infix(op.lengths(axis, source), "-", 1), axis)


@lowers("reverse_sequence", options="axis lengths")
def reverse_sequence(op: Op) -> Value:
    lengths = None
    if "lengths" in op.node.slots:
        lengths = op.input(1, as_numbers=True)
        if op.types[1].dtype != "int32":
            lengths = op.evaluate("lengths", cast(lengths, "int32"), "int32")
    return op.block(
        "reversed", "reverse_layer", op.input(), op.options["axis"], lengths=lengths
    )


@lowers("slice", options="axis start stop step")
def slice_axis(op: Op) -> Value:
    source, axis, out = op.input(), op.options["axis"], _new_axis(op)
    start, step = op.options["start"], op.options["step"]
    if out == axis:
        return source
    if axis.is_static:
        return part(op, source, axis, out, range(axis.size)[start:].start, step)
    position: Operand = op.positions(out, source)
    if step > 1:
        position = infix(position, "*", step)
    if start < 0:
        first = apply("tf.maximum", infix(op.lengths(axis, source), "-", -start), 0)
        position = infix(position, "+", first)
    elif start:
        position = infix(position, "+", start)
    return taken(op, source, position, axis)


@lowers("split", options="axis index parts dims")
def split(op: Op) -> Value:
    return part(op, op.input(), op.options["axis"], _new_axis(op), op.options["start"])


@lowers("pad", options="axis padding value")
def pad(op: Op) -> Value:
    source, axis, out = op.input(), op.options["axis"], _new_axis(op)
    if out == axis:
        return source
    padding, value = op.options["padding"], op.options["value"]
    return op.block("pad", "pad_layer", source, axis, out, padding=padding, value=value)


@lowers("resize", options="axis to")
def resize(op: Op) -> Value:
    to, x = op.options["to"], op.types[0]
    source = op.expanded(op.input(), x, [op.type.batch] if op.type.batch else [])
    if to == op.options["axis"]:
        return source
    return taken(op, source, op.positions(to), op.options["axis"])
