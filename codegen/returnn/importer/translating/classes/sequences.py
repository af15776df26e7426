"""Layers that work along an axis: reductions, slices, padding and windows."""

from __future__ import annotations

from typing import Any

from codegen.returnn.importer.problems import Mismatch, Unsupported
from codegen.returnn.importer.translating.axes import find_axes, find_axis
from codegen.returnn.importer.translating.classes.reshaping import (
    merged,
    with_batch_at,
    with_declared,
)
from codegen.returnn.importer.translating.functions import REDUCTIONS, reduced
from codegen.returnn.importer.translating.layer import Layer, translates
from codegen.returnn.importer.translating.pairing import (
    arrange,
    expand,
    in_place,
    moved,
)
from codegen.returnn.importer.translating.tensors import (
    BATCH,
    Axis,
    Value,
    number,
    unless,
)

_FIRST_VERSION_WITH_WINDOWS_FIRST = 18
_FIRST_VERSION_THAT_PADS_ROWS = 21


@translates("reduce")
def reduce_layer(layer: Layer) -> Value:
    x, mode = with_batch_at(layer, layer.input()), layer.get("mode").lower()
    given = layer.get("axes") if (axis := layer.get("axis", None)) is None else axis
    numbered = any(
        isinstance(a, int) for a in (given if isinstance(given, list) else [given])
    )
    if numbered and layer.get("enforce_batch_dim_axis", None) is None:
        x = x.batch_major()
    mode, axes = mode.replace("avg", "mean"), find_axes(x, given)
    if mode not in (*REDUCTIONS, "argmax", "argmin"):
        raise Unsupported(f"the `mode` `{mode}` has no counterpart")
    if not layer.get("use_time_mask", True):
        layer.warn_of_padding(*axes)
    y = reduced(mode, x, axes) if axes else x
    return keeping(layer, x, y, axes) if layer.get("keep_dims", False) else y


def keeping(layer: Layer, x: Value, y: Value, axes: list[Axis]) -> Value:
    """`y`, which is `x` without these axes, with axes of size 1 in their places."""
    for axis in axes:
        one = layer.new_axis(1, (*x.axes, *y.axes), "one")
        x, y = x.swap(axis, one), expand(y, one)
    return arrange(y, x.axes).but(time=x.time, marked=x.optional_feature)


def sliced(
    layer: Layer, x: Value, axis: Axis, start: Any, stop: Any, step: int
) -> Value:
    if step == -1 and start is None and stop is None:
        layer.warn_of_padding(axis)
        return x.apply("reverse_sequence", axis=x.unless_sequence(axis))
    if step < 1:
        raise Unsupported("only a whole axis can be sliced backwards")
    if (start or 0, stop, step) == (0, None, 1):
        return x
    bounds = {"start": start or None, "stop": stop, "step": unless(step, 1)}
    y = x.apply("slice", axis=x.unless_sequence(axis), **bounds)
    if axis.size is not None:
        return with_declared(layer, y, axis, len(range(axis.size)[start:stop:step]))
    if (start or 0) >= 0 and (stop is None or stop < 0):
        return y.swap(
            axis, axis.resized((stop or 0) - (start or 0) + step - 1, over=step)
        )
    if stop is not None and stop > (start or 0) >= 0:
        # RETURNN takes every sequence to be long enough, and gives the axis a fixed size.
        layer.warn_of_padding(axis)
        fixed = layer.new_axis(len(range(start or 0, stop, step)), x.axes)
        y = y.apply("resize", axis=x.unless_sequence(axis), to=fixed.name)
        return y.but(marked=x.optional_feature).swap(axis, fixed)
    return y.swap(axis, Axis(f"{axis.name}[{start}:{stop}:{step}]", None, axis.root))


@translates("slice")
def slice_layer(layer: Layer) -> Value:
    x = layer.input()
    start, stop = layer.get("slice_start", None), layer.get("slice_end", None)
    axis = find_axis(x, layer.get("axis"))
    return sliced(layer, x, axis, start, stop, layer.get("slice_step", 1))


def padded(x: Value, axis: Axis, left: int, right: int, value: Any) -> Value:
    if not isinstance(value, int | float):
        raise Unsupported("only a number can fill the new frames")
    if not left and not right:
        return x
    amounts = left if left == right else [left, right]
    y = x.apply(
        "pad", axis=x.unless_sequence(axis), padding=amounts, value=value or None
    )
    return y.swap(axis, axis.resized(left + right))


@translates("pad")
def pad(layer: Layer) -> Value:
    x, amounts = layer.input(), layer.get("padding")
    axes = find_axes(x, layer.get("axes"))
    if layer.get("mode", "constant").lower() != "constant":
        raise Unsupported("only the `mode` `constant` has a counterpart")
    amounts = amounts if isinstance(amounts, list) else [amounts, amounts]
    amounts = amounts if isinstance(amounts[0], list) else [amounts] * len(axes)
    if len(amounts) != len(axes):
        raise Mismatch(f"its `padding` needs a pair for each of {len(axes)} axes")
    is_masked = layer.get(
        "handle_dynamic_dims", layer.version >= _FIRST_VERSION_THAT_PADS_ROWS
    )
    for axis, (left, right) in zip(axes, amounts, strict=True):
        if right and not is_masked:
            layer.warn_of_padding(axis)
        x = padded(x, axis, left, right, layer.get("value", 0))
    return x


@translates("prefix_in_time", "postfix_in_time")
def affix(layer: Layer) -> Value:
    x, count = layer.input(), layer.number("repeat", 1)
    axis = find_axis(x, layer.get("axis", "T"))
    if layer.class_name == "postfix_in_time":
        return padded(x, axis, 0, count, layer.get("postfix", 0))
    return padded(x, axis, count, 0, layer.get("prefix", 0))


@translates("shift_axis")
def shift_axis(layer: Layer) -> Value:
    x, amount = layer.input(), layer.get("amount")
    axis, value = find_axis(x, layer.get("axis")), layer.get("pad_value", 0)
    # With `adjust_size_info`, frames that a shift to the left adds count as padding.
    is_adjusted, is_padded = layer.flag("adjust_size_info", True), layer.flag(
        "pad", True
    )
    is_cut = is_adjusted and axis.is_dynamic and amount < 0
    if not is_cut and not (is_padded and amount > 0 and not is_adjusted):
        layer.warn_of_padding(axis)
    if not is_padded or is_cut:
        return sliced(layer, x, axis, max(-amount, 0), min(-amount, 0) or None, 1)
    y = padded(x, axis, max(amount, 0), max(-amount, 0), value)
    bounds = {"start": max(-amount, 0) or None, "stop": min(-amount, 0) or None}
    y = y.apply("slice", axis=x.unless_sequence(axis), **bounds)
    return x.then(y.apply("resize", axis=x.unless_sequence(axis), to=x.dim(axis)).text)


@translates("window")
def window(layer: Layer) -> Value:
    x = layer.input().batch_major()
    size = layer.get("window_dim", None) or layer.get("window", None)
    if size is None:
        size = layer.get("window_size")
    elif layer.get("window_size", size) != size:
        raise Mismatch("its `window_size` is not the size of its window")
    left, right = layer.get("window_left", None), layer.get("window_right", None)
    stride, given = layer.get("stride", 1), layer.get("axis", "T")
    frames = layer.new_axis(size, x.axes, "window")
    padding = layer.get("padding", "same").lower()
    if layer.in_loop and x.time is None and given == "T":
        if padding != "same" or stride != 1:
            raise Unsupported("a window of steps takes no `padding` and no `stride`")
        if right != 0 and left != size - 1:
            layer.warn(
                "this window ends at the current step, as in RETURNN's search; where "
                "RETURNN moves it out of the loop, it is centred there"
            )
        return _window_of_steps(layer, x, frames)
    axis = find_axis(x, given)
    if padding == "valid":
        left = right = 0
    elif left is None:
        right = size // 2 if right is None else right
        left = size - 1 - right
    else:
        right = size - 1 - left
    if right:
        layer.warn_of_padding(axis)
    words = {
        (size - 1, 0): "causal",
        ((size - 1) // 2, size // 2): "same",
        (0, 0): None,
    }
    y = in_place(x, axis).apply(
        "window",
        axis=x.unless_sequence(axis),
        size=frames.name,
        stride=unless(stride, 1),
        padding=words.get((left, right), [left, right]),
    )
    steps = axis.resized(left + right - size + stride, over=stride)
    y = y.swap(axis, steps, frames)
    if layer.get(
        "_use_opt_dim_order", layer.version >= _FIRST_VERSION_WITH_WINDOWS_FIRST
    ):
        first = [frames, steps] if stride == 1 else [steps, frames]
        y = moved(y, [*first, *(a for a in y.axes if a not in first)])
    # A feature axis that was only the last static one is so afterwards too.
    feature = x.optional_feature
    if feature == x.but(marked=None).optional_feature:
        return y.but(marked=None)
    return y.but(marked=steps if axis == feature else feature)


def _window_of_steps(layer: Layer, x: Value, frames: Axis) -> Value:
    """The last steps of a loop, as a state that moves up by one at each."""
    x, one = layer.named("input", x), layer.new_axis(1, (*x.axes, frames), "one")
    axes = (BATCH, frames, *(axis for axis in x.axes if axis != BATCH))
    state = x.but(text=f"prev:«{layer.site.spec_path}»", axes=axes)
    older = state.apply("slice", axis=frames.name, start=1)
    joined = f"concat({older}, {expand(x, one)}, axis=[{frames.name}, {one.name}])"
    text = f"copy_dim({joined}, axis={frames.name} - 1 + {one.name}, to={frames.name})"
    body = {"class": "eval", "expr": text, "shape": [x.dim(a) for a in axes]}
    return state.then(layer.emit("steps", body)).but(marked=x.optional_feature)


@translates("cumsum")
def cumsum(layer: Layer) -> Value:
    x, given = layer.input(), layer.get("axis", "T")
    if more := layer.number("additional_left_summand_per_element", 0):
        x = layer.pairing.operator(number(more), "+", x)
    if layer.site.definition.get("initial_output"):
        raise Unsupported("a sum that does not start from 0 has no counterpart")
    is_stepwise = layer.in_loop and x.time is None and given == "T"
    axis = None if is_stepwise else x.unless_sequence(find_axis(x, given))
    if (is_reversed := layer.flag("reverse")) and not is_stepwise:
        layer.warn_of_padding(find_axis(x, given))
    return x.apply("cumsum", axis=axis, reverse=is_reversed or None)


@translates("resize")
def resize(layer: Layer) -> Value:
    x, factor = layer.input().batch_major(), layer.get("factor")
    axis, kind = find_axis(x, layer.get("axis")), layer.get("kind", "nn")
    if not isinstance(factor, int) or kind not in ("nn", "nearest_neighbor", "fill"):
        raise Unsupported(
            "only repeating or filling by a whole factor has a counterpart"
        )
    x = moved(x, [BATCH, axis, *(a for a in x.axes if a not in (BATCH, axis))])
    copies = layer.new_axis(1 if kind == "fill" else factor, x.axes, "copies")
    y = expand(x, copies)
    if kind == "fill":
        value = layer.get("fill_value")
        value += x.sparse.static_size if x.sparse and value < 0 else 0
        y, copies = padded(y, copies, 0, factor - 1, value), copies.resized(factor - 1)
    else:
        layer.pass_over("fill_value", because="nothing is filled")
    y, new = merged(y, [axis, copies])
    if axis == x.optional_feature:
        raise Mismatch("it resizes the feature axis")
    return y.but(marked=x.optional_feature, time=new if axis == x.time else x.time)
