"""Layers without weights whose result depends on the order of the frames."""

from __future__ import annotations

from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.steps import own_state, start_state
from codegen.lowering.values import dtype_keyword
from codegen.pycode.build import call, method
from codegen.pycode.tree import Name


@lowers("reverse_sequence", options="axis lengths")
def reverse_sequence(op: Op) -> Code:
    x, axis, counts = op.x, op.options["axis"], op.tensor("lengths")
    if counts is None and axis.is_static:
        return call("flip", x, x.axis_number(axis))
    if counts is None:
        return call("reverse_frames", x, op.lens(axis), axis=x.axis_keyword(axis))
    x = op.broadcast(x, (*counts.dims, *(d for d in op.dims if d not in counts.dims)))
    limit = op.lens_or_size(axis).aligned(counts.dims)
    arguments = op.path[-1], x, op.guarded(counts, fill=0), limit
    return x.then(call("reverse_prefix", *arguments, axis=x.axis_keyword(axis)))


@lowers("cumsum", options="axis reverse exclusive")
def cumsum(op: Op) -> Code:
    x, axis = op.broadcast(op.operands[0], op.dims), op.options["axis"]
    if op.node.facts.stepwise:
        block = Name("RunningSum")
        start_state(op, block, op.dims, dtype=dtype_keyword(op.dtype))
        return method(block, "step", x, own_state(op), **op.changed("exclusive"))
    if op.options["reverse"]:
        x = op.masked(x, [axis])
    options = op.changed("exclusive", "reverse")
    return call("cumsum", x, axis=x.axis_number(axis), **options)
