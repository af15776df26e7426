"""A lattice as a function of some frames, which a building block calls for each piece."""

from __future__ import annotations

import math

from codegen.lowering.cursor import inside
from codegen.lowering.frames import PieceFrame
from codegen.lowering.op import Op, lowers
from codegen.lowering.references import TENSOR, Member, Variable
from codegen.lowering.statements import Define, Return, walk
from codegen.lowering.values import Value
from codegen.pycode.build import call, infix


@lowers("lattice")
def open_pieces(op: Op) -> None:
    time = op.options["axis"]
    (region,) = (r for r in op.context.nodes_in if r and r.control is op.node)
    frame = PieceFrame(parent=op.frame, region=region, unpadded={time})
    op.context.inner_frames[region] = frame
    for source, value in zip(op.node.inputs, op.inputs, strict=True):
        parameters = frame.shared
        if time in value.dims:
            batch, *others = value.without(time)
            layout, parameters = value.dims, frame.sequences
            value = op.let("by_frame", value.transposed((batch, time, *others)))
            frame.values[source] = value.transposed(layout)
        assert isinstance(value.code, Variable)
        if value.code not in parameters:
            parameters.append(value.code)
    size = call("size_of", frame.sequences[0], 1)
    frame.size = inside(frame).count((*op.path, "piece_size"), size, is_part=True)


def piece_by_piece(op: Op, frame: PieceFrame, result: Value) -> Value:
    """The `result` [batch, time, position, ...] of the frame's statements, for all frames."""
    frame.statements.append(Return(op.origin, result.code))
    name = Variable([(*op.path, "lattice")])
    parameters = [*frame.sequences, *frame.shared]
    op.add(Define(op.origin, TENSOR, [name], [], [frame.statements], passed=parameters))
    references = (r for s in walk(frame.statements) for r in s.value.references)
    layers = list(dict.fromkeys(r for r in references if isinstance(r, Member)))
    position = result.dims[2]
    nodes = op.context.nodes_in[frame.region]
    widest = max(nodes, key=lambda n: math.prod(dim.size or 1 for dim in n.type.dims))
    values = infix(op.size(position), "*", op.size(widest.type.layout[-1]))
    arguments = name, layers, frame.sequences, frame.shared
    return result.then(call("map_frames", *arguments, values_per_frame=values))
