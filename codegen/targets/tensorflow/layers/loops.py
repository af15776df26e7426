"""Loops: a step function, and the one call that runs it."""

from __future__ import annotations

from collections.abc import Mapping

from codegen.dims import BEAM, Dim
from codegen.graph.nodes import PREV, STACK, Node, Region
from codegen.targets.python.code import Statement, Variable, call, literal
from codegen.targets.python.passing import PASSED
from codegen.targets.tensorflow.beams import start_beam, step_limit
from codegen.targets.tensorflow.frames import Cursor, Frame
from codegen.targets.tensorflow.layers.unstacking import unstack as unstack
from codegen.targets.tensorflow.op import Op, lowers
from codegen.targets.tensorflow.values import Value

NOTHING = Value("", ())


@lowers("rec")
def open_loop(op: Op) -> Value:
    loop = op.node.leaves
    assert loop is not None
    is_searched = op.lowering.program.is_search and loop.choice is not None
    frame = op.lowering.frames[loop] = _step_frame(op, loop, is_searched)
    if is_searched:
        start_beam(op, loop)
        return NOTHING
    if (limit := step_limit(op, op.node)) is not None:
        limit = op.frame.values[op.node] = op.let("limit", limit)
        is_plain = limit.constant is not None and limit.constant > 0
        op.set_size(loop.dim, limit.code if is_plain else call("longest", limit))
    frame.max_steps = op.size(loop.dim)
    return NOTHING


def _step_frame(op: Op, loop: Region, is_searched: bool) -> Frame:
    outer, code, path = op.frame, op.code, loop.scope.path
    frame = Frame([], outer, loop)
    has_beam = is_searched or outer.has_beam
    frame.row_dims = (loop.batch, BEAM) if has_beam else (loop.batch,)
    traits = {"annotation": "State", "state_of": loop.scope}
    frame.state = code.variable(fixed="state", **traits)
    names = ("first_state",), (*path, "first_state")
    frame.first_state = code.variable(*names, **traits)
    frame.step = str(code.variable(("i",), (*path, "i")))
    op.do("State()", [frame.first_state])
    dims = frame.row_dims if is_searched else (loop.batch,)
    running = Value(f"{frame.state}.running", dims, "bool")
    if (counted := outer.counted(loop.batch)) is not None:
        running = running.both(counted)
    inside = Cursor(code, frame, loop.scope, path)
    frame.active = inside.define((*path, "running"), running, shown=False)
    return frame


def _inside(op: Op, loop: Region) -> Cursor:
    return Cursor(op.code, op.lowering.frames[loop], loop.scope, loop.scope.path)


def _beside(op: Op, loop: Region) -> Cursor:
    return Cursor(op.code, op.frame, loop.scope, loop.scope.path)


@lowers("prev")
def previous(op: Op) -> str:
    outside, loop, node = op.outside, op.frame.loop, op.node
    initial = outside.value(node.inputs[0]).viewed_as(node.facts.inputs[0])
    first = outside.broadcast(initial, op.state_dims(op.dims))
    loop.starts.append(outside.do(f"{loop.first_state}[{op.state_key()}] = {first}"))
    return f"{op.frame.state}.prev({op.state_key()})"


def write_states(op: Op, region: Region) -> None:
    """Ends a step, or a branch of one: gives each `prev:` in it its next value."""
    frame = op.lowering.frames[region]
    for node in op.lowering.nodes_in[region]:
        if node.op is PREV and node.back is not None:
            state = Op(op.lowering, frame, node)
            value = state.value(node.back).viewed_as(node.facts.inputs[1])
            value = state.broadcast(value, state.dims)
            state.do(f"{frame.state}[{state.state_key()}] = {value}")


def define_step(
    op: Op, loop: Region, binds: list[Variable], result_type: str
) -> Variable:
    """Writes the step function, whose body is complete."""
    frame, step = op.lowering.frames[loop], op.code.variable((*loop.scope.path, "step"))
    parameters = ", ".join(f"{variable}: {variable.annotation}" for variable in binds)
    parameters += PASSED if frame.shrinks else ""
    head = f"def {step}({parameters}) -> {result_type}:"
    _beside(op, loop).do(
        head, [step], body=frame.statements, binds=binds, after=list(frame.starts)
    )
    return step


def end_step(op: Op, loop: Region, results: str) -> Statement:
    inside = _inside(op, loop)
    if loop.end is not None:
        ends = inside.value(loop.end).as_tensor().aligned(inside.frame.row_dims)
        results += f", {ends}"
    return inside.do(f"return {results}")


@lowers("stack")
def stack(op: Op) -> Value:
    loop, closed = op.node.leaves, op.lowering.closed
    assert loop is not None
    names = _exit_names(op, loop)
    if loop.control not in closed:
        closed[loop.control] = _run_loop(op, loop, _close_step(op, loop, names), names)
    batch, *others = _with_batch(op.node.facts.inputs[0].layout, loop)
    dims = (batch, op.options.get("steps", loop.dim), *others)
    return Value(f"{closed[loop.control]}[{literal(names[op.node.inputs[0]])}]", dims)


def _with_batch(dims: tuple[Dim, ...], loop: Region) -> tuple[Dim, ...]:
    has_batch = bool(dims) and dims[0].kind == "batch"
    return dims if has_batch else (loop.batch, *dims)


def _exit_names(op: Op, loop: Region) -> dict[Node, str]:
    """The layers that are read from outside, each with its key in the step's result."""
    names: dict[Node, str] = {}
    taken: set[str] = set()
    for node in op.lowering.exits[loop.control]:
        source = node.inputs[0]
        if node.op is STACK and source not in names:
            name = source.name.removeprefix(f"{loop.scope.name}.")
            while name in taken:
                name += "_"
            names[source] = name
            taken.add(name)
    return names


def _dict(values: Mapping[str, object]) -> str:
    entries = (f"{literal(name)}: {value}" for name, value in values.items())
    return f"{{{', '.join(entries)}}}"


def _close_step(op: Op, loop: Region, names: dict[Node, str]) -> Variable:
    write_states(op, loop)
    inside, results = _inside(op, loop), {}
    for source, name in names.items():
        value = inside.value(source)
        results[name] = inside.broadcast(value, _with_batch(value.dims, loop))
    end_step(op, loop, _dict(results))
    assert inside.frame.state is not None
    binds = [*op.code.variables_in(str(inside.frame.step)), inside.frame.state]
    result_type = "dict[str, tf.Tensor]" if loop.end is None else "tuple"
    return define_step(op, loop, binds, result_type)


def _run_loop(op: Op, loop: Region, step: Variable, names: dict[Node, str]) -> str:
    """Writes the call that runs the steps. Gives the variable with what they return."""
    frame, cursor, path = op.lowering.frames[loop], _beside(op, loop), loop.scope.path
    stacked = op.code.variable((*path, "steps"), annotation="dict")
    dtypes = _dict({name: f"tf.{node.type.dtype}" for node, name in names.items()})
    if loop.end is None:
        lens = cursor.all_lens(loop.dim, loop.batch)
        arguments = (step, frame.first_state, lens, frame.max_steps, dtypes)
        reverse = loop.control.options["direction"] == -1
        cursor.do(call("run_loop", *arguments, reverse=reverse or None), [stacked])
    else:
        limit = op.frame.values[loop.control]
        lens = cursor.broadcast(limit, (loop.batch,)).code
        arguments = (step, frame.first_state, lens, frame.max_steps, dtypes)
        found = op.code.variable((*path, "lens"))
        cursor.do(call("run_until", *arguments), [stacked, found])
        cursor.set_lens(loop.dim, Value(str(found), (loop.batch,), "int32"))
    return str(stacked)
