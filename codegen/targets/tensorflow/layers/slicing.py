"""Layers that crop or extend an axis."""

from __future__ import annotations

from codegen.dims import Dim
from codegen.targets.python.code import call
from codegen.targets.tensorflow.layers.reshaping import new_dim, replaced
from codegen.targets.tensorflow.op import Op, lowers
from codegen.targets.tensorflow.values import Value


def axis_keyword(x: Value, dim: Dim) -> int | None:
    """The `axis` of a block, which need not be given if it is 1."""
    return x.axis(dim) if x.axis(dim) != 1 else None


def _sliced(x: Value, axis: Dim, bounds: str) -> str:
    is_feature = axis.is_static and axis == x.dims[-1]
    return f"{x.operand()}[{'..., ' if is_feature else ':, ' * x.axis(axis)}{bounds}]"


@lowers("slice")
def slice_axis(op: Op) -> Value:
    x, axis, bounds = op.x, op.options["axis"], op.changed("start", "stop", "step")
    if axis.is_dynamic and op.options["start"] < 0:
        x = x.transposed((x.dims[0], axis, *x.without(axis)[1:]))
        count = op.setting(-op.options["start"], "count")
        x = x.then(call("final_frames", x, op.lens(axis), count))
        del bounds["start"]
    step = bounds.pop("step", None) if axis.is_dynamic else None
    text = ":".join(bounds.get(name, "") for name in ("start", "stop", "step"))
    text = _sliced(x, axis, text.removesuffix(":")) if bounds else x.code
    if step:
        text = call("every_nth_frame", text, step, axis=axis_keyword(x, axis))
    return x.then(text, replaced(x, axis, new_dim(op, axis)))


@lowers("split")
def split(op: Op) -> str:
    axis, start = op.options["axis"], op.options["start"]
    stop = start + new_dim(op, axis).static_size
    first = op.setting(start, "start") if start else ""
    last = op.setting(stop, "stop") if stop < axis.size else ""
    return _sliced(op.x, axis, f"{first}:{last}")


def _padded(op: Op, padding: tuple[int, int], value: float = 0) -> Value:
    x, axis = op.x, op.options["axis"]
    filling = op.setting(value, "value") if value else None
    if filling and op.dtype == "int64":  # `tf.cast` would read the number as int32
        filling = call("tf.constant", filling, "tf.int64")
    if padding[1]:
        x = op.masked(x, [axis], filling or 0)
    if not any(padding):
        return x
    amounts = op.setting(padding, "padding")
    return x.then(
        call("pad_axis", x, amounts, value=filling, axis=axis_keyword(x, axis))
    )


@lowers("pad")
def pad(op: Op) -> str:
    return _padded(op, op.options["padding"], op.options["value"]).code


@lowers("window")
def window(op: Op) -> Value:
    axis, frames = op.options["axis"], op.options["size"]
    x = _padded(op, op.options["padding"][0])
    (count,) = set(op.dims) - {frames, *x.without(axis)}
    keywords = {**op.changed("stride"), "axis": axis_keyword(x, axis)}
    text = call("sliding_windows", x, op.option("size"), **keywords)
    return x.then(text, replaced(x, axis, count, frames))


@lowers("resize")
def resize(op: Op) -> Value:
    x, axis, to = op.x, op.options["axis"], op.options["to"]
    if axis != to and (axis.is_dynamic or axis.size != to.size):
        x = op.masked(x, [axis])
        x = x.then(call("resize_axis", x, op.size(to), axis=axis_keyword(x, axis)))
    return op.broadcast(x._replace(dims=replaced(x, axis, to)), op.dims)
