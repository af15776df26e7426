"""Layers that add, remove, merge, split or rename dims, and move no value."""

from __future__ import annotations

from codegen.dims import Dim
from codegen.targets.python.code import call
from codegen.targets.tensorflow.layers.reductions import axis_number
from codegen.targets.tensorflow.op import Op, lowers
from codegen.targets.tensorflow.values import Value


def new_dim(op: Op, *old: Dim) -> Dim:
    """The dim that the result has in place of these of the input."""
    (dim,) = (dim for dim in op.dims if dim not in op.x.without(*old))
    return dim


def replaced(x: Value, old: Dim, *new: Dim) -> tuple[Dim, ...]:
    place = x.axis(old)
    return (*x.dims[:place], *new, *x.dims[place + 1 :])


@lowers("expand")
def expand(op: Op) -> Value | str:
    dim = op.options["dim"]
    if dim.size == 1:
        return f"{op.x.operand()}[..., None]"
    return op.broadcast(op.operands[0], op.dims)


@lowers("squeeze")
def squeeze(op: Op) -> str:
    return call("tf.squeeze", op.x, axis=axis_number(op.x, op.options["axis"]))


@lowers("transpose")
def transpose(op: Op) -> Value:
    return op.x.transposed(op.dims)


@lowers("merge_dims")
def merge_dims(op: Op) -> str:
    axes = op.options["axes"]
    place = op.dims.index(new_dim(op, *axes))
    x = op.x.transposed((*op.dims[:place], *axes, *op.dims[place + 1 :]))
    if op.dims[place].is_static and place == len(op.dims) - 1:
        x = op.let("parts", x)
        outer = f"*tensor_shape({x})[:{place}]"
        return call("tf.reshape", x, f"[{outer}, {op.size(op.dims[place])}]")
    return call("merge_axes", x, axis=place, count=len(axes) if axes[2:] else None)


@lowers("split_dims")
def split_dims(op: Op) -> Value:
    x, axis, parts = op.x, op.options["axis"], op.options["dims"]
    function = "split_frames" if axis.is_dynamic else "split_axis"
    sizes = op.shape([dim for dim in parts if dim.is_static])
    text = call(function, op.masked(x, [axis]), axis=x.axis(axis), sizes=sizes)
    return x.then(text, replaced(x, axis, *parts))


@lowers("copy_dim")
def copy_dim(op: Op) -> str:
    return op.x.code
