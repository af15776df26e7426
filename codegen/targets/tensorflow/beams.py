"""The start of a beam search: its limits, its prefix and its options."""

from __future__ import annotations

from collections.abc import Sequence

from codegen.dims import Dim
from codegen.graph.nodes import Node, Region
from codegen.targets.python.code import call, items, literal
from codegen.targets.tensorflow.ceilings import ceiling
from codegen.targets.tensorflow.frames import PRECEDENCE, Cursor
from codegen.targets.tensorflow.op import Op
from codegen.targets.tensorflow.values import Value


def start_beam(op: Op, loop: Region) -> None:
    """Fills in the frame of a loop that is searched. `op` is its control node."""
    assert loop.choice is not None
    frame, choice = op.lowering.frames[loop], Op(op.lowering, op.frame, loop.choice)
    batch = frame.row_dims[0]
    prefix, prefix_lens, given = None, "", _labels(op, loop.choice, "prefix")
    if given is not None:
        (axis,) = given.without(batch)
        prefix_lens = op.all_lens(axis, batch)
        prefix = f"({op.broadcast(given, (batch, axis))}, {prefix_lens})"
    stated = (step_limit(op, node) for node in (loop.choice, loop.control))
    room = None
    if op.lowering.xla:
        room = _room(op, loop, given.without(batch) if given else ())
    limits = [op.broadcast(limit, (batch,)).code for limit in stated if limit]
    if not limits:
        limits = [op.all_lens(loop.dim, batch) + f" - {prefix_lens}" * bool(prefix)]
    text = call("tf.minimum", *limits) if limits[1:] else limits[0]
    limit = op.let("limit", Value(text, (batch,), "int32", PRECEDENCE["+"]))
    steps = call(
        "longest",
        f"{limit.operand(PRECEDENCE['+'])} + {prefix_lens}" if prefix else limit,
    )
    frame.max_steps = op.define(
        (*op.path, "max_steps"), Value(room or steps, ()), shown=False
    ).code
    frame.shrinks = _may_shrink(op, batch)
    if frame.shrinks:
        inside = Cursor(op.code, frame, loop.scope, loop.scope.path)
        size = Value(f"tf.shape({frame.state}.running)[0]", (), "int32")
        path = (*loop.scope.path, "row_count")
        frame.sizes[batch.path] = inside.define(path, size, True, False).code
    frame.beam = op.code.variable(fixed="beam", annotation="Beam")
    end_labels = choice.options["end_label"]
    frame.new_beam = call(
        "Beam",
        op.lowering.beam_size,
        limit,
        end_labels=items(end_labels) if end_labels else None,
        prefix=prefix,
        room=frame.max_steps if room else None,
        **choice.changed("length_normalization"),
    )


def _may_shrink(op: Op, batch: Dim) -> bool:
    """Not under XLA, nor where a branch or an outer loop has a say in which rows count."""
    is_outermost = op.frame is op.lowering.root
    return is_outermost and op.frame.counted(batch) is None and not op.lowering.xla


def _room(op: Op, loop: Region, prefix: Sequence[Dim]) -> str | None:
    """A bound on all steps that new lengths within one padded shape do not move."""
    limits = [node.tensor("max_steps") for node in (loop.choice, loop.control) if node]
    if not any(limits):
        return op.size(loop.dim)  # the prefix is among these steps
    for limit in limits:
        if limit and (bound := ceiling(op, limit)):
            steps = call("tf.maximum", bound.cast("int32"), 0)
            return " + ".join([steps, *map(op.size, prefix)])
    return None


def step_limit(op: Op, node: Node) -> Value | None:
    """The `max_steps` of a loop or of a choice, as int32."""
    source = node.tensor("max_steps")
    if source is None:
        return None
    limit = op.value(source)
    if limit.constant is not None or limit.dtype == "int32":
        return limit.cast("int32")
    text = call("check_max_steps", literal(op.path[-1]), limit)
    return Value(text, limit.dims, "int32")


def _labels(op: Op, node: Node, option: str) -> Value | None:
    source = node.tensor(option)
    return op.value(source).cast("int32") if source else None
