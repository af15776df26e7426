"""Concatenation."""

from __future__ import annotations

from codegen.dims import Dim
from codegen.targets.python.code import call, items
from codegen.targets.tensorflow.layers.reshaping import replaced
from codegen.targets.tensorflow.op import Op, lowers
from codegen.targets.tensorflow.values import Value


@lowers("concat")
def concat(op: Op) -> Value | str:
    axes, inputs = op.options["axis"], op.inputs
    if len(inputs) == 1:
        return inputs[0].code
    others = {
        dim for x, axis in zip(inputs, axes, strict=True) for dim in x.without(axis)
    }
    (joined,) = (dim for dim in op.dims if dim not in others)
    dims, has_gaps = op.dims, any(axis.is_dynamic for axis in axes[:-1])
    if has_gaps:
        dims = (dims[0], joined, *(dim for dim in dims[1:] if dim != joined))

    def widened(x: Value, axis: Dim) -> Value:
        # It may have to broadcast along the very dim that is its own axis.
        own = axis.but(tag="joined") if axis in others else axis
        x = x._replace(dims=replaced(x, axis, own))
        return op.broadcast(x, [own if dim == joined else dim for dim in dims])

    parts = items(map(widened, inputs, axes))
    if has_gaps:
        lens = items(map(op.lens_or_none, axes))
        return Value(call("join_sequences", parts, lens), dims)
    place = -1 if joined == dims[-1] else dims.index(joined)
    return call("tf.concat", parts, axis=place)
