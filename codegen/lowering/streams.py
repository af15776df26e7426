"""For a layer in a stream: its part of the state, and the dims of its chunks."""

from __future__ import annotations

from codegen.dims import BATCH, Dim
from codegen.ir.nodes import Node
from codegen.lowering.op import Op
from codegen.lowering.references import StateKey
from codegen.lowering.values import Value
from codegen.pycode.build import infix
from codegen.pycode.tree import Expression


def is_streamed(op: Op) -> bool:
    """Whether its own lowerer has to keep something from chunk to chunk."""
    return "is_streamed" in op.options


def own_stream(op: Op, node: Node | None = None) -> Expression:
    """The part of the stream's state that is this layer's, or that of `node`."""
    stream = op.context.stream
    assert stream.state_of is not None
    path = op.context.program.stream_keys[node or op.node]
    return infix(stream, "/", StateKey(stream.state_of, path))


def define_chunk(op: Op, dim: Dim, lens: Expression, size: Expression) -> None:
    found = Value(lens, (BATCH,), "int32")
    op.set_lens(dim, op.define((*op.path, "lens"), found, shown=False))
    op.set_size(dim, size, (*op.path, "size"))
