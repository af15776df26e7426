"""Layers that give positions and lengths, or read at positions."""

from __future__ import annotations

import math

from codegen.returnn.importer.problems import Unsupported
from codegen.returnn.importer.reading.dim_tags import dim_size, is_dim
from codegen.returnn.importer.translating.axes import find_axis
from codegen.returnn.importer.translating.classes.elementwise import layer_or_number
from codegen.returnn.importer.translating.dim_labels import sequence_of
from codegen.returnn.importer.translating.inputs import cast_to
from codegen.returnn.importer.translating.layer import Layer, translates
from codegen.returnn.importer.translating.pairing import (
    arrange,
    expand,
    in_place,
    partners,
)
from codegen.returnn.importer.translating.tensors import (
    BATCH,
    Axis,
    Value,
    call,
    number,
)

_UNKNOWN_LABELS = "RETURNN can do nothing more with labels whose number is unknown"


def positions(x: Value, axis: Axis) -> Value:
    """0, 1, 2, ... along an axis of `x`."""
    axes = (BATCH, axis) if axis.is_dynamic else (axis,)
    return Value(call("range", x.dim(axis)), dtype="int32").with_axes(axes)


def window_mask(layer: Layer, x: Value, axis: Axis) -> Value | None:
    """Which positions the options `start`, `window_start` and `window_size` leave."""
    operator, index, tests = layer.pairing.operator, positions(x, axis), []
    if (start := layer.get("start", None)) is not None:
        tests.append(operator(index, ">=", _whole(layer_or_number(layer, start))))
    if (start := layer.get("window_start", None)) is not None:
        first = _whole(layer_or_number(layer, start))
        size = _whole(layer_or_number(layer, layer.get("window_size")))
        tests.append(operator(index, ">=", first))
        tests.append(operator(index, "<", operator(first, "+", size)))
    else:
        layer.pass_over("window_size", because="there is no window without a start")
    mask = tests[0] if tests else None
    for test in tests[1:]:
        mask = mask and operator(mask, "and", test)
    return mask


def masked(layer: Layer, x: Value, mask: Value, value: float) -> Value:
    y = layer.pairing.function("where", mask, x, number(value))
    order = partners(x.axes, y.axes)
    if len(order) < len(y.axes):
        return y
    return arrange(y, [order[axis] for axis in x.axes]).but(
        time=x.time and order[x.time]
    )


def _whole(x: Value) -> Value:
    if x.is_float:
        return x.apply("cast", dtype="int32").but(dtype="int32")
    return x


def _cast(layer: Layer, x: Value) -> Value:
    return cast_to(x, layer.get("dtype", "int32"), layer.warn)


@translates("seq_len_mask")
def seq_len_mask(layer: Layer) -> Value:
    """Our padding never counts, so only a window is left to mask."""
    x, value = layer.named("input", layer.input()), layer.number("mask_value")
    mask = window_mask(layer, x, find_axis(x, layer.get("axis", "T")))
    return masked(layer, x, mask, value) if mask else x


@translates("length")
def length(layer: Layer) -> Value:
    layer.pass_over("sparse", because=_UNKNOWN_LABELS)
    (x,) = layer.exact_sources(1)
    axis = find_axis(x, layer.get("axis", "T"))
    if axis.is_static and not layer.flag("add_time_axis"):
        return _cast(layer, number(axis.static_size))
    text = call("length", x, axis=x.unless_sequence(axis))
    y = _cast(layer, Value(text, (BATCH,), dtype="int32"))
    if layer.get("add_time_axis", False):
        one = layer.new_axis(1, (), "one")
        return expand(y, one).but(time=one)
    return y


@translates("range")
def range_layer(layer: Layer) -> Value:
    layer.pass_over("sparse", because=_UNKNOWN_LABELS)
    start, step = layer.number("start", 0), layer.number("delta", 1)
    count = (layer.number("limit") - start) / step if step else math.inf
    if not math.isfinite(count):
        raise Unsupported("its `start`, `limit` and `delta` give no end")
    axis = layer.new_axis(math.ceil(count), ())
    y, operator = positions(Value(""), axis), layer.pairing.operator
    y = y if step == 1 else operator(y, "*", number(step))
    y = operator(y, "+", number(start)) if start else y
    return _cast(layer, y) if layer.get("dtype", None) else y


@translates("range_in_axis")
def range_in_axis(layer: Layer) -> Value:
    (x,) = layer.exact_sources(1)
    if layer.get("unbroadcast", False) or layer.get("keepdims", False):
        raise Unsupported("`unbroadcast` and `keepdims` are gone from RETURNN")
    axis = find_axis(x, layer.get("axis"))
    y = _cast(layer, positions(x, axis))
    if layer.flag("sparse") and axis.is_static:
        return y.apply("cast", sparse=x.dim(axis)).but(dtype="int32", sparse=axis)
    return y


def gathered(layer: Layer, x: Value, axis: Axis, position: Value, pairs: bool) -> Value:
    """With `pairs`, axes that both have stay one axis. The batch always does."""
    rest = [a for a in x.axes if a != axis]
    found = partners([a for a in position.axes if a != axis], rest) if pairs else {}
    for old, new in found.items():
        position = layer.pairing.rename(position, old, new, x)
    shared = [a for a in x.axes if a != axis and a in position.axes]
    added = [a for a in position.axes if a not in shared]
    y = in_place(x, axis).apply(
        "gather", position=_whole(position), axis=x.select(axis)
    )
    place = x.axes.index(axis)
    y = y.with_axes((*x.axes[:place], *added, *x.axes[place + 1 :]))
    y = arrange(y, [*shared, *(a for a in y.axes if a not in shared)])
    return y.but(marked=x.optional_feature)


@translates("gather")
def gather(layer: Layer) -> Value:
    x, given = layer.input(), layer.get("position")
    axis, position = find_axis(x, layer.get("axis")), layer_or_number(layer, given)
    if layer.get("clip_to_valid", False):
        last = Value(f"size({x.dim(axis)})", (BATCH,) * axis.is_dynamic, dtype="int32")
        last = layer.pairing.operator(last, "-", number(1))
        position = layer.pairing.function("minimum", position, last)
        position = layer.pairing.function("maximum", position, number(0))
    return gathered(layer, x, axis, position, pairs=True)


@translates("gather_nd")
def gather_nd(layer: Layer) -> Value:
    x, position = layer.input().batch_major(), layer.read(layer.get("position"))
    if set(x.axes[2:]) & set(position.axes):
        raise Unsupported("its result would have an axis of `position` twice")
    return gathered(layer, x, find_axis(x, 1), position.batch_major(), pairs=False)


@translates("slice_nd")
def slice_nd(layer: Layer) -> Value:
    layer.pass_over("min_size", because="it bounds only a `size` that is no number")
    x, start = layer.input(), layer_or_number(layer, layer.get("start", 0))
    axis = find_axis(x, layer.get("axis", "T"))
    owner, size = x, layer.options.raw("size")
    if is_dim(size, "dynamic"):
        owner, frames = sequence_of(layer, size)
    else:
        size = dim_size(size) or layer.number("size")
        frames = layer.new_axis(size, (*x.axes, *start.axes), "window")
    wide = expand(_whole(start), frames, owner.dim(frames))
    position = layer.pairing.operator(wide, "+", positions(owner, frames))
    y = gathered(layer, x, axis, position, pairs=False)
    return y if y.time or axis != x.time else y.but(time=frames)
