"""Layers that change only the dims."""

from __future__ import annotations

from codegen.returnn.target.formulas import Operand, infix
from codegen.returnn.target.layers.selection import taken
from codegen.returnn.target.op import Op, Value
from codegen.returnn.target.support import lowers


@lowers("expand", options="dim")
def expand(op: Op) -> Value:
    return op.expanded(op.input(), op.types[0], op.type.dims)


@lowers("squeeze", options="axis")
def squeeze(op: Op) -> Value:
    return op.layer("squeeze", "squeeze", op.input(), axis=op.options["axis"])


@lowers("transpose", options="axes")
def transpose(op: Op) -> Value:
    """Nothing to do: each layer is told its axes by their tags."""
    return op.input()


@lowers("copy_dim", options="axis to")
def copy_dim(op: Op) -> Value:
    return op.renamed(op.input(), op.types[0], op.type)


@lowers("merge_dims", options="axes")
def merge_dims(op: Op) -> Value:
    axes = list(op.options["axes"])
    out = op.type.dims[min(map(op.types[0].dims.index, axes))]
    return op.block("merged", "merge_layer", op.input(), axes, out)


@lowers("split_dims", options="axis dims")
def split_dims(op: Op) -> Value:
    source, axis, dims = op.input(), op.options["axis"], op.options["dims"]
    if axis.is_static:
        return op.layer("split", "split_dims", source, axis=axis, dims=list(dims))
    position: Operand = op.positions(dims[0], source)
    for dim in dims[1:]:
        position = infix(infix(position, "*", dim.size), "+", op.positions(dim))
    return taken(op, source, position, axis)
