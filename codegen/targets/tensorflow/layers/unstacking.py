"""What reads a loop's index: for one step, or for all once it has left the loop."""

from __future__ import annotations

from codegen.dims import Dim
from codegen.targets.python.code import call, literal
from codegen.targets.tensorflow.frames import Cursor
from codegen.targets.tensorflow.op import Op, lowers
from codegen.targets.tensorflow.values import COMPARISON, Value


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
    loop, value = op.frame.loop, _one_step(op, axis)
    assert loop.region is not None
    if _is_long_enough(axis, loop.region.dim):
        return value
    lens = op.lens(axis) if axis.is_dynamic else Value(op.size(axis), (), "int32")
    is_real = Value(f"{loop.step} < {lens}", lens.dims, "bool", COMPARISON)
    if fill is None:
        return _checked(op, value, is_real, axis)
    mask = is_real.aligned(value.dims)
    return value.then(call("tf.where", mask, value, _fill(op, fill)))


def _one_step(op: Op, axis: Dim) -> Value:
    """Frame `i` of the input, or zeros past its padded end."""
    loop, source = op.frame.loop, op.node.inputs[0].original()
    assert loop.region is not None
    if loop.region.holds(source):
        x = op.x.transposed((axis, *op.x.without(axis)))
        return x.then(call("step_of", x, loop.step), x.without(axis))
    outside = op.outside
    x = outside.value(source).viewed_as(op.node.facts.inputs[0])
    array = op.code.variable((*op.path, "by_step"), annotation="tf.TensorArray")
    place = None if x.axis(axis) == 1 else x.axis(axis)
    outside.do(call("unstack_steps", x, loop.max_steps, axis=place), [array])
    value = x.then(f"{array}.read({loop.step})", x.without(axis))
    if loop.shrinks and loop.row_dims[0] in value.dims:
        value = value.then(call(f"{loop.beam}.take", value))
    if op.frame is loop:
        return value
    # The array has all rows, and a branch takes its own.
    reader = Cursor(op.code, loop, op.scope, op.path, op.phase)
    path = (*op.path, "all_rows")
    loop.values[op.node, "all"] = reader.define(path, value, is_part=True)
    return op.known((op.node, "all"), op.path[-1:])


def _all_steps(op: Op, axis: Dim, fill: float | None) -> Value:
    x, steps, batch = op.x, op.options["steps"], op.dims[0]
    dims = tuple(steps if dim == axis else dim for dim in x.dims)
    if _is_same(axis, steps):
        return x._replace(dims=dims)
    if fill is not None:
        x = op.masked(x, [axis], _fill(op, fill) if fill else 0)
    elif not _is_long_enough(axis, steps):
        have, need = (op.lens(d) if d.is_dynamic else op.size(d) for d in (axis, steps))
        is_enough = Value(f"{have} >= {need}", (batch,), "bool", COMPARISON)
        x = op.let("checked", _checked(op, x, is_enough, axis))
    filling = _fill(op, fill) if fill else None
    fitted = call("fit_axis", x, op.size(steps), axis=x.axis(axis), fill=filling)
    return x.then(fitted, dims)


def _is_same(axis: Dim, steps: Dim) -> bool:
    return (axis.formula, axis.batch) == (steps.formula, steps.batch)


def _is_long_enough(axis: Dim, steps: Dim) -> bool:
    """Whether that is known in advance."""
    if axis.size is not None and steps.size is not None:
        return axis.size >= steps.size
    return _is_same(axis, steps)


def _fill(op: Op, fill: float) -> str:
    number = Value(op.option("fill"), (), constant=fill).cast(op.dtype)
    return (number.as_tensor() if op.dtype == "int64" else number).code


def _checked(op: Op, x: Value, is_enough: Value, axis: Dim) -> Value:
    """`x`, after a check that each row that reads it has enough frames."""
    own = op.options.get("steps")
    left = op.lowering.program.left.get(op.node, [])[own is not None :]
    reads = op.active_rows(left)
    valid = is_enough.code
    if reads is not None:
        valid = f"{is_enough.aligned(reads.dims).operand()} | ~{reads.operand()}"
    names = literal(op.node.name), literal(axis.path)
    return x.then(call("check_long_enough", x, valid, *names))


@lowers("shift")
def shift(op: Op) -> Value:
    steps, (initial, values) = op.options["steps"], op.operands
    batch, *others = (dim for dim in op.dims if dim != steps)
    values = op.broadcast(values, (batch, steps, *others))
    return values.then(call("shift_right", values, initial.aligned((batch, *others))))


@lowers("broadcast")
def broadcast(op: Op) -> Value:
    return op.broadcast(op.operands[0], op.dims)
