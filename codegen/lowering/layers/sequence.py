"""Layers without weights that look along one axis."""

from __future__ import annotations

from codegen.lowering.op import Code, Op, lowers
from codegen.pycode.build import call

_MASKED = {"softmax": "masked_softmax", "log_softmax": "masked_log_softmax"}


@lowers(*_MASKED, options="axis")
def softmax(op: Op) -> Code:
    x, name, axis = op.x, op.node.class_name, op.options["axis"]
    if axis.is_dynamic:
        return call(_MASKED[name], x, op.lens(axis), axis=x.axis(axis))
    return call(name, x, axis=None if axis == x.dims[-1] else x.axis(axis))


@lowers("last", options="axis")
def last(op: Op) -> Code:
    x, axis = op.x, op.options["axis"]
    if axis.is_static:
        return x.at(axis, -1)
    return call("last_frame", x, op.lens(axis), axis=x.axis_keyword(axis))
