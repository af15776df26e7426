"""Vectors that stand for positions."""

from __future__ import annotations

from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.steps import counting, own_state, start_state
from codegen.lowering.streams import is_streamed, own_stream
from codegen.lowering.values import Value
from codegen.pycode.build import call, infix, method
from codegen.pycode.tree import Expression, Name

_SINUSOIDS = {"interleaved": "sinusoids", "concatenated": "concatenated_sinusoids"}


@lowers("positional_encoding", options="axis layout base offset")
def positional_encoding(op: Op) -> Code:
    positions, size = _positions(op), op.size(op.dims[-1])
    function = _SINUSOIDS[op.options["layout"]]
    return _spread(op, positions, call(function, positions, size, **op.changed("base")))


@lowers("positional_embedding", options="max_length axis offset weight_init")
def positional_embedding(op: Op) -> Code:
    sizes = op.option("max_length"), op.size(op.dims[-1])
    block = op.block(
        "PositionalEmbedding", op.init, *sizes, **op.changed("weight_init")
    )
    positions = _positions(op)
    return _spread(op, positions, call("clipped_lookup", block, positions))


def _positions(op: Op) -> Value:
    """Those along the axis, or in a step, that of each row."""
    axis, code = op.options["axis"], None
    if op.node.facts.stepwise:
        dims = tuple(dim for dim in op.dims if dim.kind in ("batch", "beam"))
        start_state(op, Name("StepCounter"), dims, resume=counting)
        code = method(Name("StepCounter"), "step", own_state(op))
    elif is_streamed(op):
        dims = op.dims[0], axis
        code = call("frame_positions", own_stream(op), op.lens(axis), op.size(axis))
    elif axis.is_static:
        dims, code = (axis,), call("range", op.size(axis))
    else:
        dims, code = (axis,), call("range", call("size_of", op.x, op.x.axis(axis)))
    shifted = infix(code, "+", op.option("offset")) if op.options["offset"] else code
    return Value(shifted, dims, "int32")


def _spread(op: Op, positions: Value, code: Expression) -> Value:
    """The vectors of these positions, with all dims of the result."""
    vectors = Value(code, (*positions.dims, op.dims[-1]))
    if op.node.region is None and not op.phase:
        # For an operator, which broadcasts by itself. Whichever is unused is dropped.
        is_part = not op.node.is_result
        path = (*op.path, op.node.class_name) if is_part else op.path
        op.frame.values[op.node, "compact"] = op.define(path, vectors, is_part)
    if len(vectors.dims) == len(op.dims) or op.x.dims != op.dims or op.frame.is_in_loop:
        return op.broadcast(vectors, op.dims)
    shape = call("shape_of", op.x)
    return Value(call("broadcast_to", vectors.aligned(op.dims), shape), op.dims)
