"""Loops: a step function, and the one call that runs it."""

from __future__ import annotations

from codegen.dims import BATCH, BEAM, Dim
from codegen.graph.nodes import PREV, STACK, Node, Region
from codegen.targets.python.code import Statement, Variable, call, literal
from codegen.targets.tensorflow.beams import start_beam
from codegen.targets.tensorflow.frames import Cursor, Frame
from codegen.targets.tensorflow.op import Op, lowers
from codegen.targets.tensorflow.values import Value

NOTHING = Value("", ())


@lowers("rec")
def open_loop(op: Op) -> Value:
    loop, outer, code = op.node.leaves, op.frame, op.code
    assert loop is not None
    path, batch = loop.scope.path, loop.dim.batch or BATCH
    frame = op.lowering.frames[loop] = Frame([], outer, loop)
    is_searched = op.lowering.program.is_search and loop.choice is not None
    frame.row_dims = (batch, BEAM) if is_searched or outer.has_beam else (batch,)
    traits = {"annotation": "State", "state_of": loop.scope}
    frame.state = code.variable(fixed="state", **traits)
    frame.first_state = code.variable(
        ("first_state",), (*path, "first_state"), **traits
    )
    frame.step = str(code.variable(("i",), (*path, "i")))
    op.do("State()", [frame.first_state])
    inside = Cursor(code, frame, loop.scope, path)
    running = Value(
        f"{frame.state}.running", frame.row_dims if is_searched else (batch,), "bool"
    )
    if outer.active is not None:
        dims = max(running.dims, outer.active.dims, key=len)
        running = Value(
            f"{running.aligned(dims)} & {outer.active.aligned(dims)}", dims, "bool", 5
        )
    frame.active = inside.define((*path, "running"), running, shown=False)
    if is_searched:
        start_beam(op, loop)
    elif loop.end is None:
        frame.max_steps = op.size(loop.dim)
    else:
        limit = op.operands[0]
        bound = (
            limit.code
            if limit.constant is not None and limit.constant > 0
            else call("longest", limit)
        )
        op.set_size(loop.dim, bound)
        frame.max_steps = op.size(loop.dim)
    return NOTHING


@lowers("prev")
def previous(op: Op) -> str:
    outside, loop, node = op.outside, op.frame.loop, op.node
    view = node.facts.inputs[0]
    initial = outside.value(node.inputs[0])._replace(dims=view.layout).cast(view.dtype)
    first = outside.broadcast(initial, op.state_dims(op.dims))
    loop.starts.append(outside.do(f"{loop.first_state}[{op.state_key()}] = {first}"))
    return f"{op.frame.state}.prev({op.state_key()})"


def write_states(op: Op, region: Region) -> None:
    """Ends a step, or a branch of one: gives each `prev:` in it its next value."""
    frame = op.lowering.frames[region]
    for node in op.lowering.nodes_in[region]:
        if node.op is PREV and node.back is not None:
            state, view = Op(op.lowering, frame, node), node.facts.inputs[1]
            value = state.value(node.back)._replace(dims=view.layout).cast(view.dtype)
            state.do(
                f"{frame.state}[{state.state_key()}] = {state.broadcast(value, state.dims)}"
            )


def define_step(
    op: Op, loop: Region, binds: list[Variable], result_type: str
) -> Variable:
    """Writes the step function, whose body is complete."""
    frame, step = op.lowering.frames[loop], op.code.variable((*loop.scope.path, "step"))
    parameters = ", ".join(f"{variable}: {variable.annotation}" for variable in binds)
    cursor = Cursor(op.code, op.frame, loop.scope, loop.scope.path)
    head = f"def {step}({parameters}) -> {result_type}:"
    cursor.do(
        head, [step], body=frame.statements, binds=binds, after=list(frame.starts)
    )
    return step


def end_step(op: Op, loop: Region, results: str) -> Statement:
    frame = op.lowering.frames[loop]
    inside = Cursor(op.code, frame, loop.scope, loop.scope.path)
    if loop.end is not None:
        results += f", {inside.value(loop.end).as_tensor().aligned(frame.row_dims if frame.parent is op.lowering.root else frame.row_dims[:1])}"
    return inside.do(f"return {results}")


@lowers("stack")
def stack(op: Op) -> Value:
    loop, lowering = op.node.leaves, op.lowering
    assert loop is not None
    if loop.control not in lowering.closed:
        lowering.closed[loop.control] = _run_loop(op, loop)
    steps = op.options.get("steps", loop.dim)
    batch, *others = _with_batch(op.node.facts.inputs[0].layout, loop)
    key = literal(_key(op.node, loop, op))
    return Value(f"{lowering.closed[loop.control]}[{key}]", (batch, steps, *others))


def _with_batch(dims: tuple[Dim, ...], loop: Region) -> tuple[Dim, ...]:
    has_batch = bool(dims) and dims[0].kind == "batch"
    return dims if has_batch else (loop.dim.batch or BATCH, *dims)


def _exits(op: Op, loop: Region) -> dict[str, Node]:
    """The layers that are read from outside, each under a name."""
    named: dict[str, Node] = {}
    for node in op.lowering.exits[loop.control]:
        source = node.inputs[0]
        if node.op is STACK and source not in named.values():
            name = ".".join(
                (
                    *source.layer[len(loop.scope.path) :],
                    *[source.call] * bool(source.call),
                )
            )
            while name in named:
                name += "_"
            named[name] = source
    return named


def _key(node: Node, loop: Region, op: Op) -> str:
    return next(
        name for name, source in _exits(op, loop).items() if source is node.inputs[0]
    )


def _run_loop(op: Op, loop: Region) -> str:
    frame, path = op.lowering.frames[loop], loop.scope.path
    assert frame.state is not None
    write_states(op, loop)
    inside, exits = Cursor(op.code, frame, loop.scope, path), _exits(op, loop)
    values = {name: inside.value(source) for name, source in exits.items()}
    rows = {
        name: inside.broadcast(v, _with_batch(v.dims, loop))
        for name, v in values.items()
    }
    end_step(
        op, loop, f"{{{', '.join(f'{literal(k)}: {v}' for k, v in rows.items())}}}"
    )
    result_type = "dict[str, tf.Tensor]" if loop.end is None else "tuple"
    binds = [*op.code.variables_in(str(frame.step)), frame.state]
    step = define_step(op, loop, binds, result_type)
    outside = Cursor(op.code, op.frame, loop.scope, path)
    dtypes = ", ".join(f"{literal(name)}: tf.{v.dtype}" for name, v in values.items())
    stacked, batch = (
        op.code.variable((*path, "steps"), annotation="dict"),
        frame.row_dims[0],
    )
    if loop.end is None:
        lens = outside.all_lens(loop.dim, batch)
        reverse = True if loop.control.options["direction"] == -1 else None
        arguments = (step, frame.first_state, lens, frame.max_steps, f"{{{dtypes}}}")
        outside.do(call("run_loop", *arguments, reverse=reverse), [stacked])
    else:
        limit = outside.broadcast(
            Op(op.lowering, op.frame, loop.control).operands[0], (batch,)
        )
        arguments = (
            step,
            frame.first_state,
            limit.code,
            frame.max_steps,
            f"{{{dtypes}}}",
        )
        found = op.code.variable((*path, "lens"))
        outside.do(call("run_until", *arguments), [stacked, found])
        outside.set_lens(loop.dim, Value(str(found), (batch,), "int32"))
    return str(stacked)


@lowers("step_index")
def step_index(op: Op) -> Value:
    if op.node.facts.stepwise:
        return Value(str(op.frame.loop.step), ())
    steps = op.options["steps"]
    return Value(call("tf.range", op.size(steps)), (steps,))


@lowers("rec_unstack")
def unstack(op: Op) -> Value:
    axis, fill = op.options["axis"], op.options.get("fill")
    if not op.node.facts.stepwise:
        return _all_steps(op, axis, fill)
    loop, source = op.frame.loop, op.node.inputs[0].original()
    assert loop.region is not None
    is_own = _is_same(axis, loop.region.dim)
    if loop.region.holds(source):
        x = op.x.transposed((axis, *op.x.without(axis)))
        value = x.then(call("step_of", x, loop.step), x.without(axis))
    else:
        # Read for all rows, before any branch takes its own.
        outside, view = op.outside, op.node.facts.inputs[0]
        x = outside.value(source)._replace(dims=view.layout).cast(view.dtype)
        array = op.code.variable((*op.path, "by_step"), annotation="tf.TensorArray")
        outside.do(
            call(
                "unstack_steps",
                x,
                loop.max_steps,
                axis=None if x.axis(axis) == 1 else x.axis(axis),
            ),
            [array],
        )
        value = x.then(f"{array}.read({loop.step})", x.without(axis))
        if op.frame is not loop:
            reader = Cursor(op.code, loop, op.scope, op.path, op.phase)
            loop.values[op.node, "all"] = reader.define(
                (*op.path, "all_rows"), value, is_part=True
            )
            value = op.known((op.node, "all"), op.path[-1:])
    if is_own:
        return value
    lens = op.lens(axis) if axis.is_dynamic else Value(op.size(axis), (), "int32")
    is_real = Value(f"{loop.step} < {lens}", lens.dims, "bool", 2)
    if fill is not None:
        return value.then(
            call("tf.where", is_real.aligned(value.dims), value, _fill(op, fill))
        )
    assert op.frame.active is not None
    active = op.frame.active
    valid = f"{is_real.aligned(active.dims).operand()} | ~{active.operand()}"
    return _checked(op, value, valid, axis)


def _is_same(axis: Dim, steps: Dim) -> bool:
    return (axis.formula, axis.batch) == (steps.formula, steps.batch)


def _fill(op: Op, fill: float) -> str:
    number = Value(op.option("fill"), (), constant=fill).cast(op.dtype)
    return (number.as_tensor() if op.dtype == "int64" else number).code


def _checked(op: Op, x: Value, valid: str, axis: Dim) -> Value:
    names = literal(op.node.name), literal(axis.path)
    return x.then(call("check_long_enough", x, valid, *names))


def _all_steps(op: Op, axis: Dim, fill: float | None) -> Value:
    x, steps = op.x, op.options["steps"]
    renamed = x._replace(dims=tuple(steps if dim == axis else dim for dim in x.dims))
    if _is_same(axis, steps):
        return renamed
    batch = op.dims[0]
    if fill is None:
        valid = f"{op.all_lens(axis, batch)} >= {op.all_lens(steps, batch)}"
        if op.frame.active is not None:
            valid = f"({valid}) | ~{op.frame.active.operand()}"
        x = _checked(op, x, valid, axis)
    else:
        x = op.masked(x, [axis], _fill(op, fill))
    filling = _fill(op, fill) if fill else None
    return renamed.then(
        call("fit_axis", x, op.size(steps), axis=x.axis(axis), fill=filling)
    )


@lowers("shift")
def shift(op: Op) -> Value:
    steps, (initial, values) = op.options["steps"], op.operands
    batch, *others = (dim for dim in op.dims if dim != steps)
    values = op.broadcast(values, (batch, steps, *others))
    first = (
        initial if initial.constant is not None else initial.aligned((batch, *others))
    )
    return values.then(call("shift_right", values, first))


@lowers("broadcast")
def broadcast(op: Op) -> Value:
    return op.broadcast(op.operands[0], op.dims)
