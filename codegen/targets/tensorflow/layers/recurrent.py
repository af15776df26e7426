"""Recurrent layers."""

from __future__ import annotations

from codegen.targets.python.code import call
from codegen.targets.tensorflow.op import Op, lowers
from codegen.targets.tensorflow.values import Value


def step_input(op: Op) -> Value:
    """The input with the batch dim, which a layer with a state gives its result."""
    x = op.x
    if len(x.dims) == len(op.dims):
        return x
    return op.broadcast(x, (*op.dims[:-1], x.dims[-1]))


@lowers("lstm", "gru")
def recurrent(op: Op) -> Value | str:
    x, axis = step_input(op), op.options["axis"]
    block = op.block(
        op.node.class_name.capitalize(),
        op.init,
        op.size(x.dims[-1]),
        op.option("out_dim"),
        **op.changed("bias", "weight_init", "recurrent_init", "bias_init"),
    )
    if op.node.facts.stepwise:
        op.start(block, x.dims[:-1])
        return call(f"{block}.step", x, op.state)
    reverse = True if op.options["direction"] == -1 else None
    return op.along(
        x,
        (axis, x.dims[-1]),
        lambda rows, lens: call(block, rows, lens, reverse=reverse),
        (axis, op.dims[-1]),
    )
