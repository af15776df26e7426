"""Layers without weights whose result depends on the order of the frames."""

from __future__ import annotations

from codegen.targets.python.code import call, items, literal
from codegen.targets.tensorflow.layers.reductions import axis_number
from codegen.targets.tensorflow.layers.slicing import axis_keyword
from codegen.targets.tensorflow.op import Op, lowers
from codegen.targets.tensorflow.values import Value


@lowers("reverse_sequence")
def reverse_sequence(op: Op) -> Value | str:
    x, axis, counts = op.x, op.options["axis"], op.tensor("lengths")
    if counts is None and axis.is_static:
        return call("tf.reverse", x, axis=items([axis_number(x, axis)]))
    if counts is None:
        return call("reverse_frames", x, op.lens(axis), axis=axis_keyword(x, axis))
    x = op.broadcast(x, (*counts.dims, *(d for d in op.dims if d not in counts.dims)))
    limit = op.lens(axis).aligned(counts.dims) if axis.is_dynamic else op.size(axis)
    arguments = literal(op.path[-1]), x, op.guarded(counts, fill=0), limit
    return x.then(call("reverse_prefix", *arguments, axis=axis_keyword(x, axis)))


@lowers("cumsum")
def cumsum(op: Op) -> str:
    x, axis = op.broadcast(op.operands[0], op.dims), op.options["axis"]
    if op.node.facts.stepwise:
        dtype = f"tf.{op.dtype}" if op.dtype != "float32" else None
        op.start("RunningSum", op.dims, dtype=dtype)
        return call("RunningSum.step", x, op.state, **op.changed("exclusive"))
    if op.options["reverse"]:
        x = op.masked(x, [axis])
    options = op.changed("exclusive", "reverse")
    return call("tf.cumsum", x, axis=axis_number(x, axis), **options)
