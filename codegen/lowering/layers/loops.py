"""Loops: the frame of a step, its states, and the statement that takes the steps."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from codegen.dims import BEAM, Dim
from codegen.ir.nodes import PREV, STACK, Node, Region
from codegen.lowering.beams import start_beam, step_limit
from codegen.lowering.cursor import cursor_for, inside
from codegen.lowering.frames import LoopFrame, SearchFrame
from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.references import (
    COUNT,
    TENSOR,
    TENSORS_BY_NAME,
    Setting,
    Variable,
)
from codegen.lowering.statements import Loop, Return
from codegen.lowering.steps import before_loop, prompt_of, state_dims, state_key
from codegen.lowering.streams import own_stream
from codegen.lowering.values import Value, dtype_code
from codegen.pycode.build import attribute, call, method, several, subscript, tree
from codegen.pycode.tree import Call, Expression, Name

STATE = Name("State")


@lowers("rec", options="axis direction end max_steps search_outputs")
def open_loop(op: Op) -> None:
    loop = op.node.leaves
    assert loop is not None
    frame = op.context.inner_frames[loop] = _step_frame(op, loop)
    if isinstance(frame, SearchFrame):
        start_beam(op, frame)
        return
    if (limit := step_limit(op, op.node)) is not None:
        limit = op.frame.values[op.node] = op.let("limit", limit)
        is_plain = limit.constant is not None and limit.constant > 0
        op.set_size(loop.dim, limit if is_plain else call("longest", limit))
    frame.max_steps = op.size(loop.dim)


def _step_frame(op: Op, loop: Region) -> LoopFrame:
    outer, path = op.frame, loop.scope.path
    is_searched = op.context.program.is_searched(loop)
    has_beam = is_searched or outer.has_beam
    names = [("first_state",), (*path, "first_state")]
    frame = (SearchFrame if is_searched else LoopFrame)(
        parent=outer,
        region=loop,
        row_dims=(loop.batch, BEAM) if has_beam else (loop.batch,),
        state=state_variable(loop),
        first_state=Variable(names, STATE, state_of=loop.scope),
        step=Variable([("i",), (*path, "i")], COUNT),
    )
    op.assign(call("new_state"), frame.first_state)
    dims = frame.row_dims if is_searched else (loop.batch,)
    running = Value(attribute(frame.state, "running"), dims, "bool")
    if (counted := outer.counted(loop.batch)) is not None:
        running = running.both(counted)
    frame.active = inside(frame).define((*path, "running"), running, shown=False)
    return frame


def state_variable(loop: Region) -> Variable:
    """An inner loop's is named after it, since a plain `for` has no names of its own."""
    if any(region.kind == "loop" for region in list(loop.outwards())[1:]):
        return Variable([(*loop.scope.path, "state")], STATE, state_of=loop.scope)
    return Variable(annotation=STATE, fixed="state", state_of=loop.scope)


@lowers("prev")
def previous(op: Op) -> Code:
    before, loop, node = before_loop(op), op.frame.loop, op.node
    initial = before.value(node.inputs[0]).viewed_as(node.facts.inputs[0])
    if node.serial in op.context.program.prompts:
        steps, lens = prompt_of(op, before)
        assert steps is not None
        initial = before.broadcast(initial, steps.without(steps.dims[1]))
        initial = initial.then(call("after_prompt", initial, steps, lens))
    first = before.broadcast(initial, state_dims(op, op.dims))
    loop.starts.append(before.store(subscript(loop.first_state, state_key(op)), first))
    return method(op.frame.state, "prev", state_key(op))


def write_states(op: Op, region: Region) -> None:
    """Ends a step, or a branch of one: gives each `prev:` in it its next value."""
    frame = op.context.inner_frames[region]
    for node in op.context.nodes_in[region]:
        if node.op is PREV and node.back is not None:
            state = Op(op.context, frame, node)
            value = state.value(node.back).viewed_as(node.facts.inputs[1])
            value = state.broadcast(value, state.dims)
            state.store(subscript(frame.state, state_key(state)), value)


def add_loop(frame: LoopFrame, run: Call, result: object, returns: Expression) -> Loop:
    """Ends the step with its result, of the type `returns`, and writes the loop."""
    step, ends = inside(frame), None
    if (end := frame.region.end) is not None:
        ends = step.value(end).as_tensor().aligned(frame.row_dims).code
        result = several([result, ends])
        returns = subscript(Name("tuple"), returns, TENSOR)
    step.add(Return(step.origin, tree(result)))
    cursor = cursor_for(frame.region, frame.parent)
    loop = Loop(cursor.origin, run, bodies=[frame.statements], returns=returns)
    loop.after, loop.ends = list(frame.starts), ends
    return cursor.add(loop)


@contextmanager
def resuming(op: Op, frame: LoopFrame, kind: str, given: object) -> Iterator[None]:
    """Around `add_loop`: in a stream, has the loop go on from the last chunk.

    `given` is the beam of a search, or the lengths of another loop.
    """
    loop, resumed = frame.region, op.context.program.resumed
    if loop not in resumed:
        yield
        return
    cursor = cursor_for(loop, frame.parent)
    both = own_stream(op, loop.control), frame.first_state
    history = Setting(resumed[loop], "history") if resumed[loop] else None
    resume = cursor.assign(call(f"resume_{kind}", *both, given, history=history))
    resume.after, frame.starts = frame.starts, [resume]
    yield
    statement, beam = frame.parent.statements[-1], [given] * (kind == "search")
    suspend = cursor.assign(call(f"suspend_{kind}", *both, *beam, history=history))
    suspend.after, statement.is_effect = [statement], True


@lowers("stack")
def stack(op: Op) -> Code:
    loop = op.node.leaves
    assert loop is not None
    frame, names = op.context.inner_frames[loop], _exit_names(op, loop)
    assert isinstance(frame, LoopFrame)
    if frame.stacked is None:
        write_states(op, loop)
        frame.stacked = _run_loop(op, frame, names)
    batch, *others = _with_batch(op.node.facts.inputs[0].layout, loop)
    dims = (batch, op.options.get("steps", loop.dim), *others)
    return Value(subscript(frame.stacked, names[op.node.inputs[0]]), dims)


def _with_batch(dims: tuple[Dim, ...], loop: Region) -> tuple[Dim, ...]:
    has_batch = bool(dims) and dims[0].kind == "batch"
    return dims if has_batch else (loop.batch, *dims)


def _exit_names(op: Op, loop: Region) -> dict[Node, str]:
    """The layers that are read from outside, each with its key in the step's result."""
    names: dict[Node, str] = {}
    taken: set[str] = set()
    for node in op.context.exits[loop.control]:
        source = node.inputs[0]
        if node.op is STACK and source not in names:
            name = source.name.removeprefix(f"{loop.scope.name}.")
            while name in taken:
                name += "_"
            names[source] = name
            taken.add(name)
    return names


def _step_results(frame: LoopFrame, names: dict[Node, str]) -> dict[str, Expression]:
    cursor, results = inside(frame), {}
    for source, name in names.items():
        value = cursor.value(source)
        dims = _with_batch(value.dims, frame.region)
        results[name] = cursor.broadcast(value, dims).code
    return results


def _run_loop(op: Op, frame: LoopFrame, names: dict[Node, str]) -> Variable:
    """Gives the variable with the stacked results."""
    loop, path = frame.region, frame.region.scope.path
    cursor, results = cursor_for(loop, frame.parent), _step_results(frame, names)
    targets = [Variable([(*path, "steps")], TENSORS_BY_NAME)]
    if loop.end is None:
        lens = cursor.all_lens(loop.dim, loop.batch)
        reverse = loop.control.options["direction"] == -1 or None
        run = call(
            "run_loop", frame.first_state, lens, frame.max_steps, reverse=reverse
        )
    else:
        limit = cursor.broadcast(op.frame.values[loop.control], (loop.batch,))
        run = call("run_until", frame.first_state, limit, frame.max_steps)
        targets.append(Variable([(*path, "lens")]))
        cursor.set_lens(loop.dim, Value(targets[1], (loop.batch,), "int32"))
    assert frame.state is not None
    with resuming(op, frame, "loop", run.arguments[1]):
        statement = add_loop(frame, run, results, TENSORS_BY_NAME)
    statement.binds, statement.targets = [frame.step, frame.state], targets
    statement.stacked = results
    statement.dtypes = tree({key: dtype_code(n.type.dtype) for n, key in names.items()})
    return targets[0]
