"""Beam search: the choice, and the call that runs a loop's step for all hypotheses."""

from __future__ import annotations

from codegen.targets.python.code import call
from codegen.targets.python.passing import PASSED
from codegen.targets.tensorflow.frames import Cursor
from codegen.targets.tensorflow.layers.loops import (
    define_step,
    end_step,
    unstack,
    write_states,
)
from codegen.targets.tensorflow.op import Op, lowers
from codegen.targets.tensorflow.values import Value


@lowers("choice")
def choice(op: Op) -> Value | str:
    if "target" in op.node.slots:
        return unstack(op)
    frame, loop = op.frame, op.node.region
    assert loop is not None
    effects = [statement for statement in frame.statements if statement.is_effect]
    scores = op.x.aligned((*op.dims, op.x.dims[-1]), full_rank=True)
    labels = op.code.variable(op.path, dims=op.dims)
    # A new variable, so that all that uses the state from here on comes after this.
    state = op.code.variable(fixed="state", annotation="State", state_of=loop.scope)
    op.do(
        call(f"{frame.beam}.choose", scores, frame.state),
        [labels, state],
        after=effects,
    )
    frame.state_before_choice, frame.state = frame.state, state
    return Value(str(labels), op.dims)


@lowers("follow")
def follow(op: Op) -> str:
    chosen = [s for s in op.frame.statements if op.frame.state in s.targets]
    value = op.code.variable((*op.path, "chosen"), dims=op.dims)
    op.do(call(f"{op.frame.beam}.follow", op.x), [value], is_part=True, after=chosen)
    return str(value)


@lowers("search")
def search(op: Op) -> str:
    loop = op.node.leaves
    assert loop is not None
    frame, path = op.lowering.frames[loop], loop.scope.path
    assert frame.state_before_choice is not None and frame.beam is not None
    write_states(op, loop)
    end_step(op, loop, str(frame.state))
    binds = [
        *op.code.variables_in(str(frame.step)),
        frame.state_before_choice,
        frame.beam,
    ]
    step = define_step(op, loop, binds, "State" if loop.end is None else "tuple")
    hypotheses = op.code.variable(path, annotation="Hypotheses")
    cursor = Cursor(op.code, op.frame, loop.scope, path)
    arguments = (step, frame.first_state, frame.new_beam)
    by_row = PASSED if frame.shrinks else None
    cursor.do(call("beam_search", *arguments, by_row=by_row), [hypotheses])
    return str(hypotheses)
