"""Layers that crop or extend an axis."""

from __future__ import annotations

from codegen.dims import Dim
from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.references import Setting
from codegen.lowering.values import Value, dtype_code
from codegen.pycode.build import between, call, subscript
from codegen.pycode.tree import Expression, Slice


def _sliced(x: Value, axis: Dim, bounds: Slice) -> Expression:
    is_feature = x.axis_number(axis) == -1
    return subscript(x, ..., bounds) if is_feature else x.at(axis, bounds)


@lowers("slice", options="axis start stop step")
def sliced(op: Op) -> Code:
    x, axis, bounds = op.x, op.options["axis"], op.changed("start", "stop", "step")
    if axis.is_dynamic and op.options["start"] < 0:
        x = x.with_second(axis)
        count = Setting(-op.options["start"], "count")
        x = x.then(call("final_frames", x, op.lens(axis), count))
        del bounds["start"]
    step = bounds.pop("step", None) if axis.is_dynamic else None
    code = _sliced(x, axis, between(**bounds)) if bounds else x.code
    if step:
        code = call("every_nth_frame", code, step, axis=x.axis_keyword(axis))
    return x.then(code, x.replacing(axis, op.new_dim(axis)))


@lowers("split", options="axis index parts dims")
def split(op: Op) -> Code:
    axis, start = op.options["axis"], op.options["start"]
    stop = start + op.new_dim(axis).static_size
    first = Setting(start, "start") if start else None
    last = Setting(stop, "stop") if stop < axis.size else None
    return _sliced(op.x, axis, between(first, last))


def _padded(op: Op, padding: tuple[int, int], value: float = 0) -> Value:
    x, axis = op.x, op.options["axis"]
    filling: Expression | None = Setting(value, "value") if value else None
    if filling and op.dtype == "int64":  # a plain number would be read as int32
        filling = call("constant", filling, dtype_code(op.dtype))
    if padding[1]:
        x = op.masked(x, [axis], filling or 0)
    if not any(padding):
        return x
    amounts = Setting(padding, "padding")
    return x.then(
        call("pad_axis", x, amounts, value=filling, axis=x.axis_keyword(axis))
    )


@lowers("pad", options="axis padding value")
def pad(op: Op) -> Code:
    return _padded(op, op.options["padding"], op.options["value"]).code


@lowers("window", options="axis size stride padding")
def window(op: Op) -> Code:
    axis, frames = op.options["axis"], op.options["size"]
    x = _padded(op, op.options["padding"][0])
    (count,) = set(op.dims) - {frames, *x.without(axis)}
    keywords = {**op.changed("stride"), "axis": x.axis_keyword(axis)}
    code = call("sliding_windows", x, op.option("size"), **keywords)
    return x.then(code, x.replacing(axis, count, frames))


@lowers("resize", options="axis to")
def resize(op: Op) -> Code:
    x, axis, to = op.x, op.options["axis"], op.options["to"]
    if axis != to and (axis.is_dynamic or axis.size != to.size):
        x = op.masked(x, [axis])
        x = x.then(call("resize_axis", x, op.size(to), axis=x.axis_keyword(axis)))
    return x._replace(dims=x.replacing(axis, to))
