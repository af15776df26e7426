"""Layers without weights that look along one axis."""

from __future__ import annotations

from codegen.targets.python.code import call
from codegen.targets.tensorflow.op import Op, lowers


@lowers("softmax", "log_softmax")
def softmax(op: Op) -> str:
    x, name, axis = op.x, op.node.class_name, op.options["axis"]
    if axis.is_dynamic:
        return call(f"masked_{name}", x, op.lens(axis), axis=x.axis(axis))
    if axis == x.dims[-1]:
        return call(f"tf.nn.{name}", x)
    return call("along_axis", f"tf.nn.{name}", x, axis=x.axis(axis))


@lowers("last")
def last(op: Op) -> str:
    x, axis = op.x, op.options["axis"]
    if axis.is_static:
        return f"{x.operand()}[{':, ' * x.axis(axis)}-1]"
    return call(
        "last_frame", x, op.lens(axis), axis=x.axis(axis) if x.axis(axis) != 1 else None
    )
