"""Concatenation."""

from __future__ import annotations

from codegen.targets.python.code import call, items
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
    parts = items(
        op.broadcast(x, [axis if dim == joined else dim for dim in dims])
        for x, axis in zip(inputs, axes, strict=True)
    )
    if has_gaps:
        lens = items(map(op.lens_or_none, axes))
        return Value(call("join_sequences", parts, lens), dims)
    place = -1 if joined == dims[-1] else dims.index(joined)
    return call("tf.concat", parts, axis=place)
