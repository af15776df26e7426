"""Between a padded batch and its real frames."""

from __future__ import annotations

from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.references import Variable
from codegen.pycode.build import call, method
from codegen.pycode.tree import Name


@lowers("real_frames")
def real_frames(op: Op) -> Code:
    block = Name("RealFrames")
    frames = Variable([op.path], block)
    op.assign(call(block, op.x, op.lens(op.x.dims[1])), frames)
    return frames


@lowers("pack", "unpack")
def pack_or_unpack(op: Op) -> Code:
    x, frames = op.inputs
    return method(frames, op.node.class_name, x)
