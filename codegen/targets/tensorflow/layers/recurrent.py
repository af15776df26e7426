"""Recurrent layers."""

from __future__ import annotations

from codegen.targets.python.code import call
from codegen.targets.tensorflow.op import Op, lowers
from codegen.targets.tensorflow.values import Value


@lowers("lstm")
def recurrent(op: Op) -> Value:
    x, axis = op.x, op.options["axis"]
    block = op.block(
        op.node.class_name.capitalize(),
        op.init,
        op.size(x.dims[-1]),
        op.option("out_dim"),
        **op.changed("bias", "weight_init", "recurrent_init", "bias_init"),
    )
    reverse = True if op.options["direction"] == -1 else None
    return op.along(
        x,
        (axis, x.dims[-1]),
        lambda rows, lens: call(block, rows, lens, reverse=reverse),
        (axis, op.dims[-1]),
    )
