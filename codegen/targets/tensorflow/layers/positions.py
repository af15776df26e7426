"""Vectors that stand for positions."""

from __future__ import annotations

from codegen.targets.python.code import call
from codegen.targets.tensorflow.op import Op, lowers
from codegen.targets.tensorflow.values import Value

_SINUSOIDS = {"interleaved": "sinusoids", "concatenated": "concatenated_sinusoids"}


@lowers("positional_encoding")
def positional_encoding(op: Op) -> Value:
    positions, size = _positions(op), op.size(op.dims[-1])
    function = _SINUSOIDS[op.options["layout"]]
    return _spread(op, positions, call(function, positions, size, **op.changed("base")))


@lowers("positional_embedding")
def positional_embedding(op: Op) -> Value:
    sizes = op.option("max_length"), op.size(op.dims[-1])
    block = op.block(
        "PositionalEmbedding", op.init, *sizes, **op.changed("weight_init")
    )
    positions = _positions(op)
    return _spread(op, positions, call(block, positions))


def _positions(op: Op) -> Value:
    """Those along the axis, or in a step, that of each row."""
    axis = op.options["axis"]
    if op.node.facts.stepwise:
        dims = tuple(dim for dim in op.dims if dim.kind in ("batch", "beam"))
        op.start("StepCounter", dims)
        text = call("StepCounter.step", op.state)
    else:
        size = (
            op.size(axis) if axis.is_static else f"tf.shape({op.x})[{op.x.axis(axis)}]"
        )
        dims, text = (axis,), call("tf.range", size)
    if op.options["offset"]:
        text += f" + {op.option('offset')}"
    return Value(text, dims, "int32")


def _spread(op: Op, positions: Value, text: str) -> Value:
    """The vectors of these positions, with all dims of the result."""
    vectors = Value(text, (*positions.dims, op.dims[-1]))
    if op.node.region is None and not op.phase:
        # For an operator, which broadcasts by itself. Whichever is unused is dropped.
        is_part = not op.node.is_result
        path = (*op.path, op.node.class_name) if is_part else op.path
        op.frame.values[op.node, "compact"] = op.define(path, vectors, is_part)
    if len(vectors.dims) == len(op.dims) or op.x.dims != op.dims or op.frame.is_in_loop:
        return op.broadcast(vectors, op.dims)
    shape = call("tf.shape", op.x)
    return Value(call("tf.broadcast_to", vectors.aligned(op.dims), shape), op.dims)
