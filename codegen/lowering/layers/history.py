"""A loop's steps so far, as a sequence."""

from __future__ import annotations

from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.references import Variable
from codegen.lowering.steps import may_grow, own_state, start_state
from codegen.lowering.values import Value, dtype_keyword
from codegen.pycode.build import call, method
from codegen.pycode.tree import Name


@lowers("history")
def history(op: Op) -> Code:
    loop, block, grows = op.frame.loop, Name("History"), may_grow(op)
    axis = sum(dim in loop.row_dims for dim in op.dims)
    so_far = op.dims[axis]
    x = op.broadcast(op.x, [dim for dim in op.dims if dim != so_far])
    start_state(
        op,
        block,
        x.dims,
        axis=len(loop.row_dims),
        size=None if grows else loop.max_steps,
        dtype=dtype_keyword(op.dtype),
    )
    path = (*op.path, op.node.call) if op.node.call else op.path
    steps, lens = op.variable(path, op.dims), Variable([(*path, "lens")])
    op.assign(method(block, "step", x, own_state(op), grow=grows or None), steps, lens)
    op.set_lens(so_far, Value(lens, op.dims[:1], "int32"))
    op.set_size(so_far, call("size_of", steps, axis), (*path, "size"))
    return steps
