"""Beam search: the choice, and the loop that takes a step for all hypotheses."""

from __future__ import annotations

from codegen.lowering.frames import SearchFrame
from codegen.lowering.layers.loops import STATE, add_loop, state_variable, write_states
from codegen.lowering.layers.unstacking import unstack
from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.references import Variable
from codegen.pycode.build import call, method
from codegen.pycode.tree import Name


@lowers("choice", options="target end_label max_steps prefix length_normalization")
def choice(op: Op) -> Code:
    if "target" in op.node.slots:
        return unstack(op)
    frame = op.frame
    assert isinstance(frame, SearchFrame) and frame.state is not None
    effects = [statement for statement in frame.statements if statement.is_effect]
    scores = op.x.aligned((*op.dims, op.x.dims[-1]), full_rank=True)
    labels = op.variable(op.path, op.dims)
    # A new variable, so that all that uses the state from here on comes after this.
    state = state_variable(frame.region)
    chosen = method(frame.beam, "choose", scores, frame.state)
    op.assign(chosen, labels, state).after = effects
    frame.given_state, frame.state = frame.state, state
    return labels


@lowers("follow")
def follow(op: Op) -> Code:
    frame = op.frame
    assert isinstance(frame, SearchFrame)
    choices = [s for s in frame.statements if frame.state in s.targets]
    value = op.variable((*op.path, "chosen"), op.dims)
    statement = op.assign(method(frame.beam, "follow", op.x), value)
    statement.is_part, statement.after = True, choices
    return value


@lowers("search")
def search(op: Op) -> Code:
    loop = op.node.leaves
    assert loop is not None
    frame = op.context.inner_frames[loop]
    assert isinstance(frame, SearchFrame)
    write_states(op, loop)
    hypotheses = Variable([loop.scope.path], Name("Hypotheses"))
    run = call("beam_search", frame.first_state, frame.new_beam)
    statement = add_loop(frame, run, frame.state, STATE)
    statement.binds = [frame.step, frame.given_state, frame.beam]
    statement.targets, statement.shrinks = [hypotheses], frame.shrinks
    return hypotheses
