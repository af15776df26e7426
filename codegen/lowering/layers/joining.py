"""Concatenation."""

from __future__ import annotations

from codegen.dims import Dim
from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.values import Value
from codegen.pycode.build import call


@lowers("concat", options="axis")
def concat(op: Op) -> Code:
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
        x = x._replace(dims=x.replacing(axis, own))
        return op.broadcast(x, [own if dim == joined else dim for dim in dims])

    parts = list(map(widened, inputs, axes))
    if has_gaps:
        lens = list(map(op.lens_or_none, axes))
        return Value(call("join_sequences", parts, lens), dims)
    return call("concat", parts, axis=-1 if joined == dims[-1] else dims.index(joined))
