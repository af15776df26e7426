"""Convolutions and pooling."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from codegen.returnn.importer.problems import Mismatch, Unsupported
from codegen.returnn.importer.translating.axes import find_axes
from codegen.returnn.importer.translating.classes.dense import (
    activated,
    beside_features,
    variable,
)
from codegen.returnn.importer.translating.classes.filters import (
    borrowed_filter,
    filtered,
)
from codegen.returnn.importer.translating.classes.reshaping import (
    FIRST_VERSION_THAT_KEEPS_ORDER,
)
from codegen.returnn.importer.translating.classes.sequences import padded
from codegen.returnn.importer.translating.layer import Layer, translates
from codegen.returnn.importer.translating.pairing import arrange, expand, feature_last
from codegen.returnn.importer.translating.tensors import BATCH, Axis, Value, unless
from codegen.returnn.importer.variables import Array, Variables

Amounts = tuple[int, int]
_FIRST_VERSION_WITH_BIAS = 10
_SHIFTS = (
    "with a stride, RETURNN's `same` padding depends on the padded length, and ours is "
    "fixed: results are equal where the stride divides the length"
)


@translates("conv")
def conv(layer: Layer) -> Value:
    layer.pass_over(
        "pad_seq_len_to_power", because="RETURNN cuts those frames off again"
    )
    sizes = layer.get("filter_size")
    x, axes = _windowed(layer, _with_channels(layer, layer.input()), len(sizes))
    strides = _each(layer.get("strides", 1), axes)
    gaps = _each(layer.get("dilation_rate", 1), axes)
    extents = [(size - 1) * gap + 1 for size, gap in zip(sizes, gaps, strict=True)]
    if _is_same_static(layer.get("padding")) and extents != sizes:
        raise Unsupported("`same_static` takes no `dilation_rate`, in RETURNN either")
    y, padding = _slide(layer, x, axes, extents, strides, layer.get("padding"))
    out = layer.out_axis(beside_features(x))
    is_usual = layer.version >= _FIRST_VERSION_WITH_BIAS
    has_bias = layer.flag(
        "with_bias", is_usual or bool(layer.options.given.get("bias"))
    )
    is_ambiguous = any(axis.size == out.size for axis in beside_features(y))
    if layer.options.given.get("bias") and is_ambiguous and not out.label:
        raise Unsupported(
            "its `bias` has the size of another axis too, so give `out_dim`"
        )
    order = list(range(len(sizes) + 2))
    if layer.get("filter", None) is not None:
        found = borrowed_filter(layer, sizes, (x.feature, out), has_bias)
        if found is None:
            slides = list(zip(sizes, strides, gaps, padding, strict=True))
            y = _with_bias(layer, filtered(layer, x, axes, slides, out), has_bias)
            return activated(layer, layer.get("activation", None), y)
        order = found
    is_apart = has_bias and not layer.lenders and layer.get("bias", None) is not None
    has_bias &= not is_apart

    def convert(found: Variables) -> dict[str, Array]:
        weights = {"weight": found["W"].transpose(order)}
        return weights | ({"bias": found["bias"]} if has_bias else {})

    body = {
        "class": "conv",
        "from": x,
        "out_dim": out.name,
        **_axis_options(x, axes),
        "size": _brief(sizes),
        "stride": unless(_brief(strides), 1),
        "dilation": unless(_brief(gaps), 1),
        "padding": _padding_option(padding, extents),
        "groups": unless(layer.get("groups", 1), 1),
        **_weight_options(layer, has_bias),
    }
    y = y.then(layer.emit_weighted("conv", body, convert)).swap(x.feature, out)
    y = _with_bias(layer, y, True) if is_apart else y
    return activated(layer, layer.get("activation", None), y)


def _with_bias(layer: Layer, y: Value, has_bias: bool) -> Value:
    """For a bias that is no part of a `conv` of ours."""
    layer.pass_over(
        "forward_weights_init", because="it has been read, or has no weight"
    )
    init = layer.initializer("bias_init", "zeros")
    if not has_bias:
        return y
    if (name := layer.get("bias", None)) is None:
        bias = variable(layer, "bias", [y.feature], "bias", init)
    else:
        bias = layer.read(name)
        if [axis.size for axis in bias.axes] != [y.feature.size]:
            raise Mismatch(f"its `bias` {bias.shape} does not fit its features")
        bias = layer.pairing.rename(bias, bias.axes[0], y.feature, y)
    return layer.pairing.operator(y, "+", bias)


def _with_channels(layer: Layer, x: Value) -> Value:
    """The three old ways to give a convolution more axes."""
    for _ in range(layer.get("input_expand_dims", 0)):
        one, feature = layer.new_axis(1, x.axes, "one"), x.feature
        x = feature_last(expand(x, one).but(marked=feature))
    if size := layer.get("input_split_feature_dim", None):
        x, channel = _feature_at_end(x), layer.new_axis(size, x.axes, "channel")
        rest = layer.new_axis(x.feature.static_size // size, (*x.axes, channel), "bins")
        axis, dims = x.unless_feature(x.feature), [rest.name, channel.name]
        x = x.apply("split_dims", axis=axis, dims=dims).swap(x.feature, rest, channel)
    if layer.get("input_add_feature_dim", False):
        x = _feature_at_end(x)
        x = expand(x, layer.new_axis(1, x.axes, "channel")).but(marked=None)
    return x


def _feature_at_end(x: Value) -> Value:
    """What becomes of the features is the last spatial axis, even behind the time."""
    return arrange(x, sorted(x.axes, key=lambda axis: axis == x.feature))


@translates("pool")
def pool(layer: Layer) -> Value:
    sizes, mode = layer.get("pool_size"), layer.get("mode").lower()
    x, axes = _windowed(layer, layer.input(), len(sizes))
    strides = _each(layer.get("strides", sizes), axes)
    gaps = _each(layer.get("dilation_rate", 1), axes)
    padding = layer.get("padding", "valid")
    if mode not in ("max", "avg") or set(gaps) != {1}:
        raise Unsupported("only `max` and `avg` without dilation have a counterpart")
    y, amounts = _slide(layer, x, axes, sizes, strides, padding)
    if mode == "avg" or _is_same_static(padding):
        pairs = zip(axes, amounts, strict=True)
        layer.warn_of_padding(*(axis for axis, (_, right) in pairs if right))
    if _is_same_static(padding) or (mode == "avg" and not isinstance(padding, str)):
        # These zeros count, unlike the padding of our pools.
        for index, (left, right) in enumerate(amounts):
            x = padded(x, axes[index], left, right, 0)
            axes[index] = axes[index].resized(left + right)
        y, amounts = _slide(layer, x, axes, sizes, strides, "valid")
    kept = [
        i
        for i in range(len(axes))
        if (sizes[i], strides[i], amounts[i]) != (1, 1, (0, 0))
    ]
    if not kept:
        return x
    sizes, strides = [sizes[i] for i in kept], [strides[i] for i in kept]
    body = {
        "class": "pool",
        "from": x,
        "mode": "average" if mode == "avg" else mode,
        **_axis_options(x, [axes[i] for i in kept]),
        "size": _brief(sizes),
        "stride": unless(_brief(strides), _brief(sizes)),
        "padding": _padding_option([amounts[i] for i in kept], sizes),
    }
    return y.then(layer.emit("pool", body))


@translates("transposed_conv")
def transposed_conv(layer: Layer) -> Value:
    sizes, padding = layer.get("filter_size"), layer.get("padding", "same").lower()
    x, axes = _windowed(layer, layer.input(), len(sizes))
    strides = _each(layer.get("strides", sizes), axes)
    removed = _each(layer.get("remove_padding", 0), axes)
    extra = _each(layer.get("output_padding", None), axes)
    y, amounts = x, []
    for axis, size, stride, cut, more in zip(
        axes, sizes, strides, removed, extra, strict=True
    ):
        overlap = max(size - stride, 0)
        total = overlap if padding == "same" else 0
        if more is not None:
            total = 2 * (size // 2) * (padding == "same") - more
        if total < 0 or (more is not None and size < stride):
            raise Unsupported("an `output_padding` that adds frames has no counterpart")
        amounts.append((total // 2 + cut, total - total // 2 + cut))
        y = y.swap(axis, axis.resized(overlap - total - 2 * cut, times=stride))
        if overlap and not layer.flag("use_time_mask"):
            layer.warn_of_padding(axis)
    out = layer.out_axis(beside_features(x))
    has_bias = layer.flag("with_bias", True)

    def convert(found: Variables) -> dict[str, Array]:
        kernel = found["W_native_transposed_conv"].swapaxes(-1, -2)
        weights = {"weight": kernel[:, 0] if len(axes) == 1 else kernel}
        return weights | ({"bias": found["bias"]} if has_bias else {})

    overlaps = [max(k - s, 0) + 1 for k, s in zip(sizes, strides, strict=True)]
    body = {
        "class": "transposed_conv",
        "from": x,
        "out_dim": out.name,
        **_axis_options(x, axes),
        "size": _brief(sizes),
        "stride": unless(_brief(strides), _brief(sizes)),
        "padding": _padding_option(amounts, overlaps, may_be_causal=False),
        **_weight_options(layer, has_bias),
    }
    y = y.then(layer.emit_weighted("conv", body, convert)).swap(x.feature, out)
    return activated(layer, layer.get("activation", None), y)


def _windowed(layer: Layer, x: Value, count: int) -> tuple[Value, list[Axis]]:
    """The input in the layout of the result, and the axes that the window moves along."""
    layer.pass_over(
        "use_time_mask", because="ours always mask; its absence is warned of"
    )
    option = (
        "use_channel_first" if layer.class_name == "pool" else "auto_use_channel_first"
    )
    is_moved = layer.class_name != "transposed_conv" and layer.flag(option)
    if is_moved and count > 1 and layer.version < FIRST_VERSION_THAT_KEEPS_ORDER:
        layer.warn(
            "on a GPU, RETURNN puts the channels first here, which changes the order in "
            "a later `merge_dims`; ours is that of the CPU, so check the `axes` there"
        )
    axes = find_axes(x, layer.get("in_spatial_dims", None)) or x.spatial_axes
    if len(axes) != count or not set(axes) <= set(x.spatial_axes):
        raise Mismatch(f"its window has {count} axes, but its input is {x.shape}")
    others = [axis for axis in x.spatial_axes if axis not in axes]
    batch = [BATCH] * (BATCH in x.axes)
    return arrange(x, (*batch, *others, *axes, x.feature)), axes


def _slide(
    layer: Layer,
    x: Value,
    axes: Sequence[Axis],
    extents: Sequence[int],
    strides: Sequence[int],
    padding: Any,
) -> tuple[Value, list[Amounts]]:
    """The type of the result, and the padding on each axis."""
    amounts = []
    paddings = _each(padding, axes)
    for axis, extent, stride, given in zip(
        axes, extents, strides, paddings, strict=True
    ):
        left, right = _amounts(layer, axis, extent, stride, given)
        if right and not layer.flag("use_time_mask"):
            layer.warn_of_padding(axis)
        added = left + right - extent + stride
        x = x.swap(axis, axis.resized(added, over=stride, tag=layer.site.name))
        amounts.append((left, right))
    return x, amounts


def _is_same_static(padding: Any) -> bool:
    return str(padding).lower() == "same_static"


def _amounts(layer: Layer, axis: Axis, extent: int, stride: int, given: Any) -> Amounts:
    if isinstance(given, int):
        return given, given
    if given.lower() == "valid":
        return 0, 0
    if given.lower() not in ("same", "same_static"):
        raise Unsupported(f"the `padding` `{given}` has no counterpart")
    # TensorFlow pads as little as it can, so by the frames of the last step.
    left = max(extent - ((axis.size or 0) % stride or stride), 0) // 2
    if given.lower() == "same" and axis.is_dynamic and left != (extent - 1) // 2:
        layer.warn(_SHIFTS)
    return left, extent - 1 - left


def _padding_option(
    amounts: Sequence[Amounts], extents: Sequence[int], may_be_causal: bool = True
) -> Any:
    words: list[Any] = []
    for pair, extent in zip(amounts, extents, strict=True):
        named = {(extent - 1, 0): "causal"} if may_be_causal else {}
        named |= {((extent - 1) // 2, extent // 2): "same", (0, 0): "valid"}
        words.append(named.get(pair, list(pair)))
    return unless(_brief(words), "valid")


def _axis_options(x: Value, axes: Sequence[Axis]) -> dict[str, Any]:
    if len(axes) == 1:
        return {"axis": x.unless_sequence(axes[0])}
    return {"axes": x.select_all(axes)}


def _weight_options(layer: Layer, has_bias: bool) -> dict[str, Any]:
    bias_init = layer.initializer("bias_init", "zeros")
    return {
        "bias": unless(has_bias, True),
        "weight_init": layer.initializer("forward_weights_init", "glorot_uniform"),
        "bias_init": bias_init if has_bias else None,
    }


def _each(value: Any, axes: Sequence[Axis]) -> list[Any]:
    if not isinstance(value, list):
        return [value] * len(axes)
    if len(value) != len(axes):
        raise Mismatch(f"its window has {len(axes)} axes, so {value} does not fit it")
    return list(value)


def _brief(values: Sequence[Any]) -> Any:
    """One value, if it holds for all axes."""
    return values[0] if all(value == values[0] for value in values) else list(values)
