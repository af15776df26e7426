"""The operations that a search over frames adds to its loop."""

from __future__ import annotations

from codegen.dims import BEAM
from codegen.ir.nodes import Node
from codegen.lowering.cursor import inside
from codegen.lowering.frames import RowsFrame, SearchFrame
from codegen.lowering.layers.loops import write_states
from codegen.lowering.layers.unstacking import one_step
from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.references import StateKey
from codegen.lowering.steps import (
    before_loop,
    counting,
    own_state,
    start_state,
    state_key,
)
from codegen.lowering.values import Value
from codegen.pycode.build import attribute, method, subscript
from codegen.pycode.tree import Name


def _search_frame(op: Op) -> SearchFrame:
    frame = op.frame.loop
    assert isinstance(frame, SearchFrame)
    return frame


@lowers("beam_flag")
def flag(op: Op) -> Code:
    frame = _search_frame(op)
    if op.options["name"] == "new":
        return method(frame.beam, "is_new", frame.state)
    grew = op.variable(op.path, op.dims)
    op.assign(attribute(frame.beam, "grew"), grew).after = frame.choosing()
    return grew


@lowers("frame")
def current_frame(op: Op) -> Code:
    return one_step(op, op.options["axis"], method(_search_frame(op).beam, "frame"))


@lowers("peek")
def peek(op: Op) -> Code:
    return method(op.frame.state, "prev", state_key(op))


@lowers("keep")
def keep(op: Op) -> Code:
    node, frame, before = op.node, _search_frame(op), before_loop(op)
    assert node.leaves is not None
    branch, key = op.context.inner_frames[node.leaves], _key(op, node)
    assert isinstance(branch, RowsFrame)
    first = Value(before.zeros(op.dims, op.dtype), op.dims)
    frame.starts.append(before.store(subscript(frame.first_state, key), first))
    cursor = inside(branch)
    own = cursor.broadcast(
        cursor.value(node.inputs[0]), [d for d in op.dims if d != BEAM]
    )
    code = method(branch.rows, "put", own, default=method(frame.state, "prev", key))
    kept = op.define(key.path, Value(code, op.dims, op.dtype))
    op.store(subscript(frame.state, key), kept)
    return kept


@lowers("kept")
def kept(op: Op) -> Code:
    return method(op.frame.state, "prev", _key(op, op.node.inputs[0]))


def _key(op: Op, keep: Node) -> StateKey:
    loop = op.frame.loop.region.scope
    names = (name for name in keep.layer[len(loop.path) :] if name != "output")
    path = (*loop.path, "_".join([*names, *filter(None, [keep.call]), "kept"]))
    return StateKey(loop, op.context.unique_key(keep, path, is_tensor=True))


@lowers("close")
def close(op: Op) -> None:
    assert op.node.leaves is not None
    write_states(op, op.node.leaves)


@lowers("step_count")
def step_count(op: Op) -> Code:
    start_state(op, Name("StepCounter"), op.dims, resume=counting)
    return method(Name("StepCounter"), "step", own_state(op))
