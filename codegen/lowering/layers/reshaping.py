"""Layers that add, remove, merge, split or rename dims, and move no value."""

from __future__ import annotations

from codegen.lowering.op import Code, Op, lowers
from codegen.pycode.build import NONE, between, call, prefix, subscript


@lowers("expand", options="dim")
def expand(op: Op) -> Code:
    if op.options["dim"].size == 1:
        return subscript(op.x, ..., NONE)
    return op.broadcast(op.operands[0], op.dims)


@lowers("squeeze", options="axis")
def squeeze(op: Op) -> Code:
    return call("squeeze", op.x, axis=op.x.axis_number(op.options["axis"]))


@lowers("transpose", options="axes")
def transpose(op: Op) -> Code:
    return op.x.transposed(op.dims)


@lowers("merge_dims", options="axes")
def merge_dims(op: Op) -> Code:
    axes = op.options["axes"]
    place = op.dims.index(op.new_dim(*axes))
    x = op.x.transposed((*op.dims[:place], *axes, *op.dims[place + 1 :]))
    if op.dims[place].is_static and place == len(op.dims) - 1:
        x = op.let("parts", x)
        outer = subscript(call("tensor_shape", x), between(stop=place))
        return call("reshape", x, [prefix("*", outer), op.size(op.dims[place])])
    return call("merge_axes", x, axis=place, count=len(axes) if axes[2:] else None)


@lowers("split_dims", options="axis dims")
def split_dims(op: Op) -> Code:
    x, axis, parts = op.x, op.options["axis"], op.options["dims"]
    function = "split_frames" if axis.is_dynamic else "split_axis"
    sizes = op.shape([dim for dim in parts if dim.is_static])
    code = call(function, op.masked(x, [axis]), axis=x.axis(axis), sizes=sizes)
    return x.then(code, x.replacing(axis, *parts))


@lowers("copy_dim", options="axis to")
def copy_dim(op: Op) -> Code:
    return op.x.code
