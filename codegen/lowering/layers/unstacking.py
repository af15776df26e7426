"""What reads a loop's index: for one step, or for all once it has left the loop."""

from __future__ import annotations

from codegen.dims import Dim
from codegen.lowering.cursor import Cursor
from codegen.lowering.frames import SearchFrame
from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.references import Variable
from codegen.lowering.steps import before_loop
from codegen.lowering.values import Value
from codegen.pycode.build import call, infix, method, prefix
from codegen.pycode.tree import Expression, Name


@lowers("step_index")
def step_index(op: Op) -> Code:
    if op.node.facts.stepwise:
        return Value(call("step_as_tensor", op.frame.loop.step), ())
    steps = op.options["steps"]
    return Value(call("range", op.size(steps)), (steps,))


@lowers("rec_unstack", options="axis fill")
def unstack(op: Op) -> Code:
    axis, fill = op.options["axis"], op.options.get("fill")
    if not op.node.facts.stepwise:
        return _all_steps(op, axis, fill)
    loop, value = op.frame.loop, one_step(op, axis, op.frame.loop.step)
    if _is_long_enough(axis, loop.region.dim):
        return value
    lens = op.lens_or_size(axis)
    step = loop.step if axis.is_dynamic else call("step_as_tensor", loop.step)
    is_real = Value(infix(step, "<", lens), lens.dims, "bool")
    if fill is None:
        return _checked(op, value, is_real, axis)
    mask = is_real.aligned(value.dims)
    return value.then(call("where", mask, value, _fill(op, fill)))


def one_step(op: Op, axis: Dim, index: Expression) -> Value:
    """That frame of the input, or zeros past its padded end."""
    loop, source = op.frame.loop, op.node.inputs[0].original()
    if loop.region.holds(source):
        x = op.x.transposed((axis, *op.x.without(axis)))
        return x.then(call("step_of", x, index), x.without(axis))
    before = before_loop(op)
    x = before.value(source).viewed_as(op.node.facts.inputs[0])
    steps = Variable([(*op.path, "by_step")], Name("Steps"))
    count = loop.max_steps
    if isinstance(loop, SearchFrame):  # whose `max_steps` may be far above its steps
        last = before.size(axis)
        count, index = infix(last, "+", 1), call("smaller_size", index, last)
    before.assign(call("unstack_steps", x, count, axis=x.axis_keyword(axis)), steps)
    value = x.then(call("read_step", steps, index), x.without(axis))
    if (
        isinstance(loop, SearchFrame)
        and loop.shrinks
        and loop.row_dims[0] in value.dims
    ):
        value = value.then(method(loop.beam, "take", value))
    if op.frame is loop:
        return value
    # The steps have all rows, and a branch takes its own.
    reader = Cursor(loop, op.scope, op.path, op.phase)
    path = (*op.path, "all_rows")
    loop.values[op.node, "all"] = reader.define(path, value, is_part=True)
    return op.known((op.node, "all"), op.path[-1:])


def _all_steps(op: Op, axis: Dim, fill: float | None) -> Value:
    x, steps, batch = op.x, op.options["steps"], op.dims[0]
    dims = x.replacing(axis, steps)
    if _is_same(axis, steps):
        return x._replace(dims=dims)
    if fill is not None:
        x = op.masked(x, [axis], _fill(op, fill) if fill else 0)
    elif not _is_long_enough(axis, steps):
        code = infix(op.lens_or_size(axis), ">=", op.lens_or_size(steps))
        x = op.let("checked", _checked(op, x, Value(code, (batch,), "bool"), axis))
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


def _fill(op: Op, fill: float) -> Expression:
    number = Value(op.option("fill"), (), constant=fill).cast(op.dtype)
    return (number.as_tensor() if op.dtype == "int64" else number).code


def _checked(op: Op, x: Value, is_enough: Value, axis: Dim) -> Value:
    """`x`, after a check that each row that reads it has enough frames."""
    own = op.options.get("steps")
    left = op.context.program.left.get(op.node, [])[own is not None :]
    valid = is_enough.code
    if (reads := op.active_rows(left)) is not None:
        valid = infix(is_enough.aligned(reads.dims), "|", prefix("~", reads))
    return x.then(call("check_long_enough", x, valid, op.node.name, axis.path))


@lowers("shift")
def shift(op: Op) -> Code:
    steps, (initial, values) = op.options["steps"], op.operands
    batch, *others = (dim for dim in op.dims if dim != steps)
    values = op.broadcast(values, (batch, steps, *others))
    return values.then(call("shift_right", values, initial.aligned((batch, *others))))


@lowers("broadcast")
def broadcast(op: Op) -> Code:
    return op.operands[0]
