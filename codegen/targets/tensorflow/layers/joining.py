"""Concatenation."""

from __future__ import annotations

from codegen.targets.python.code import call, items
from codegen.targets.tensorflow.op import Op, lowers


@lowers("concat")
def concat(op: Op) -> str:
    axes, inputs = op.options["axis"], op.inputs
    if len(inputs) == 1:
        return inputs[0].code
    others = {
        dim for x, axis in zip(inputs, axes, strict=True) for dim in x.without(axis)
    }
    (joined,) = (dim for dim in op.dims if dim not in others)
    place = op.dims.index(joined)
    parts = [
        op.broadcast(x, [axis if dim == joined else dim for dim in op.dims])
        for x, axis in zip(inputs, axes, strict=True)
    ]
    if not any(axis.is_dynamic for axis in axes[:-1]):
        return call(
            "tf.concat", items(parts), axis=-1 if joined == op.dims[-1] else place
        )
    lens = items(map(op.lens_or_none, axes))
    return call(
        "join_sequences", items(parts), lens, axis=place if place != 1 else None
    )
