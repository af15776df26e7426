"""The start of a beam search: its limits, its prefix and its options."""

from __future__ import annotations

from collections.abc import Sequence

from codegen.dims import Dim, TensorType
from codegen.ir.frame_search import frame_axis
from codegen.ir.nodes import Node, Region
from codegen.lowering.ceilings import ceiling
from codegen.lowering.cursor import inside
from codegen.lowering.frames import SearchFrame
from codegen.lowering.op import Op
from codegen.lowering.references import Variable
from codegen.lowering.values import Value
from codegen.planning.program import Program
from codegen.planning.searches import RECORD
from codegen.pycode.build import attribute, call, infix, joined
from codegen.pycode.tree import Expression, Name

_FRAME_BEAMS = {
    "ctc": "CtcBeam",
    "monotonic": "MonotonicBeam",
    "transducer": "TransducerBeam",
}


def start_beam(op: Op, frame: SearchFrame) -> None:
    """Fills in the frame of a loop that is searched. `op` is its control node."""
    loop, batch = frame.region, frame.row_dims[0]
    assert loop.choice is not None
    choice = Op(op.context, op.frame, loop.choice)
    prefix, prefix_axes, prefix_lens = None, [], []
    if source := loop.choice.tensor("prefix"):
        labels = op.value(source).cast("int32")
        (axis,) = labels.without(batch)
        prefix_axes, prefix_lens = [axis], [op.all_lens(axis, batch)]
        if loop not in op.context.program.prompted:
            prefix = (op.broadcast(labels, (batch, axis)), *prefix_lens)
            frame.forced = axis

    arguments: list[object]
    options: dict[str, object] = {}
    if frames := frame_axis(loop):
        name = _FRAME_BEAMS[choice.options["topology"]]
        arguments = [op.context.beam_size, op.all_lens(frames, batch)]
        options = {"blank": choice.option("blank")}
        options |= choice.changed("merge", "max_labels_per_frame")
        most = options.get("max_labels_per_frame")
        labels_at_most = infix(op.size(frames), "*", most) if most else op.size(frames)
        steps = joined("+", [labels_at_most, *map(op.size, prefix_axes), 1])
    else:
        room = _room(op, loop, prefix_axes) if op.model.fixed_shapes else None
        limit = op.let("limit", _limit(op, loop, batch, prefix_lens))
        steps = room or call("longest", joined("+", [limit, *prefix_lens]))
        name, arguments = "Beam", [op.context.beam_size, limit]
        if choice.options["sample"]:
            name = "SamplingBeam"
            arguments.insert(0, choice.block("RandomUniform", choice.stream()))
    frame.max_steps = op.count((*op.path, "max_steps"), steps)
    frame.shrinks = _may_shrink(op, batch)
    frame.beam = Variable(fixed="beam", annotation=Name(name))
    frame.new_beam = call(
        name,
        *arguments,
        **options,
        end_labels=list(choice.options["end_label"] or ()) or None,
        prefix=prefix,
        room=frame.max_steps if op.model.fixed_shapes else None,
        along=_recorded(op, choice, batch) or None,
        **choice.changed("length_normalization"),
    )
    if frame.shrinks:
        row_count = call("size_of", attribute(frame.state, "running"), 0)
        path = (*loop.scope.path, "row_count")
        inside(frame).set_size(batch, row_count, path, is_part=True)


def recorded_types(program: Program, loop: Region) -> dict[str, TensorType]:
    """Of the layers that a search gives along each hypothesis."""
    records = (n for n in program.nodes if n.op is RECORD and n.region is loop)
    types = {node.options["name"]: node.options["like"] for node in records}
    if loop.choice and loop.choice.options["first_frames"]:
        types["frames"] = TensorType((), "int32")
    return types


def _recorded(op: Op, choice: Op, batch: Dim) -> dict[str, Expression]:
    assert choice.node.region is not None
    return {
        name: op.zeros(dict.fromkeys((batch, *x.layout)), x.dtype)
        for name, x in recorded_types(op.context.program, choice.node.region).items()
    }


def _limit(op: Op, loop: Region, batch: Dim, prefix_lens: list[Expression]) -> Value:
    """How many labels each row may gain."""
    stated = (step_limit(op, node) for node in (loop.choice, loop.control) if node)
    limits = [op.broadcast(limit, (batch,)).code for limit in stated if limit]
    if not limits:
        limits = [joined("-", [op.all_lens(loop.dim, batch), *prefix_lens])]
    code = call("minimum", *limits) if limits[1:] else limits[0]
    return Value(code, (batch,), "int32")


def _may_shrink(op: Op, batch: Dim) -> bool:
    """Not under XLA or in a stream, nor where a branch or an outer loop has a say in which rows count."""
    is_free = op.frame is op.context.root and op.frame.counted(batch) is None
    return is_free and not (op.model.fixed_shapes or op.context.program.is_stream)


def _room(op: Op, loop: Region, prefix: Sequence[Dim]) -> Expression | None:
    """A bound on all steps that new lengths within one padded shape do not move."""
    limits = [node.tensor("max_steps") for node in (loop.choice, loop.control) if node]
    if not any(limits):
        return op.size(loop.dim)  # the prefix is among these steps
    for limit in limits:
        if limit and (bound := ceiling(op, limit)):
            steps = call("at_least", bound.cast("int32"), 0)
            return joined("+", [steps, *map(op.size, prefix)])
    return None


def step_limit(op: Op, node: Node) -> Value | None:
    """The `max_steps` of a loop or of a choice, as int32."""
    source = node.tensor("max_steps")
    if source is None:
        return None
    limit = op.value(source)
    if limit.constant is not None or limit.dtype == "int32":
        return limit.cast("int32")
    return Value(call("check_max_steps", op.path[-1], limit), limit.dims, "int32")
