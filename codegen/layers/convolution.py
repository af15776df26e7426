"""Convolutions along one or two axes."""

from __future__ import annotations

from codegen.diagnostics import Mistake
from codegen.dims import Dim, TensorType
from codegen.dims.dim import as_dim
from codegen.layers.declaration import Option, layer
from codegen.layers.dense import BIAS, OUT_DIM
from codegen.layers.elementwise import ACTIVATION
from codegen.layers.initializers import (
    BIAS_INIT,
    WEIGHT_INIT,
    like_torch_linear,
    like_torch_transposed,
)
from codegen.layers.kinds import PADDING, POSITIVE, ListOf
from codegen.layers.pooling import (
    WINDOW_OPTIONS,
    for_each_axis,
    slide,
    window_axes,
    windows_reach,
)
from codegen.layers.rule import Rule
from codegen.layers.traits import AxisUse

_OPTIONS = {
    "out_dim": OUT_DIM,
    **WINDOW_OPTIONS,
    "bias": BIAS,
    "activation": ACTIVATION,
    "weight_init": WEIGHT_INIT,
    "bias_init": BIAS_INIT,
}


@layer(
    "conv",
    {
        **_OPTIONS,
        "stride": Option(ListOf(POSITIVE), "The step between windows.", (1,)),
        "dilation": Option(ListOf(POSITIVE), "The step within a window.", (1,)),
        "groups": Option(
            POSITIVE,
            "Into how many runs the features are cut; each run of the result sees only "
            "its own of the input. With one for each feature, it is depthwise.",
            1,
        ),
    },
    has_weights=True,
    torch_initializers=like_torch_linear,
    axes=AxisUse(folds_others=True),
    reach=windows_reach,
)
def conv(rule: Rule) -> TensorType:
    """A convolution along one or two axes, with zeros around each sequence.

    `y[t] = sum(x[t * stride + k * dilation - left] @ weight[k] for k) + bias`, with
    `weight [size..., in / groups, out]` and `bias [out]`. For `padding`, a window has
    the size `(size - 1) * dilation + 1`. Along a loop, it must be causal with stride 1.
    """
    x = rule.floats()
    feature, out = _settle_dims(rule, x, has_step_form=True)
    sizes, groups = for_each_axis(rule, "size"), rule.options["groups"]
    gaps = zip(sizes, for_each_axis(rule, "dilation"), strict=True)
    extents = tuple((size - 1) * gap + 1 for size, gap in gaps)
    x = slide(rule, x, extents)
    if rule.stepwise:
        _check_step_form(rule, extents[0])
        x = rule.with_batch(x)
    for dim in (feature, out):
        if dim.static_size % groups:
            message = f"{groups} groups do not divide `{dim.describe()}` evenly"
            raise Mistake(message, option="groups")
    width = feature if groups == 1 else as_dim(feature.static_size // groups)
    _declare_weights(rule, width, out)
    return x.replace(feature, out)


@layer(
    "transposed_conv",
    {
        **_OPTIONS,
        "stride": Option(ListOf(POSITIVE), "The upsampling. Default: `size`.", None),
        "padding": Option(
            PADDING,
            "The frames that are cut off the result. `same` and `causal` leave "
            "`length * stride`: `same` cuts half of the rest, rounded down, on the "
            "left, and `causal` cuts all of it on the right.",
            ("valid",),
        ),
    },
    has_weights=True,
    torch_initializers=like_torch_transposed,
    axes=AxisUse(folds_others=True),
)
def transposed_conv(rule: Rule) -> TensorType:
    """Upsampling along one or two axes: each frame adds a window to the result.

    `y[t * stride + k - left] += x[t] @ weight[k]`, starting from `bias`, with
    `weight [size..., in, out]` and `bias [out]`. Before `padding` is cut off, there
    are `length * stride + max(size - stride, 0)` frames.
    """
    x = rule.floats()
    feature, out = _settle_dims(rule, x)
    sizes = for_each_axis(rule, "size")
    rule.options["stride"] = rule.options["stride"] or sizes
    strides, paddings = for_each_axis(rule, "stride"), for_each_axis(rule, "padding")
    amounts = []
    for axis, size, stride, padding in zip(
        rule.options["axes"], sizes, strides, paddings, strict=True
    ):
        overlap = max(size - stride, 0)
        left, right = {
            "valid": (0, 0),
            "same": (overlap // 2, overlap - overlap // 2),
            "causal": (0, overlap),
        }.get(padding, padding)
        amounts.append((left, right))
        upsampled, rest = axis if stride == 1 else axis * stride, overlap - left - right
        if upsampled.size is not None and upsampled.size + rest < 1:
            message = f"`padding` cuts off all that `{axis.describe()}` becomes"
            raise Mistake(message, option="padding")
        if rest:
            upsampled = upsampled + rest if rest > 0 else upsampled - -rest
        x = x.replace(axis, rule.derive(axis, upsampled))
    rule.options["padding"] = tuple(amounts)
    _declare_weights(rule, feature, out)
    return x.replace(feature, out)


def _settle_dims(
    rule: Rule, x: TensorType, has_step_form: bool = False
) -> tuple[Dim, Dim]:
    """Settles the axes, and gives the feature dims of the input and of the result."""
    feature, axes = rule.feature(x), window_axes(rule, x, has_step_form)
    if feature in axes:
        raise Mistake(
            f"`{feature}` is the feature dim of {x}, so no window can slide along it",
            hint="`expand(x, dim=1)` adds a dim of channels",
        )
    if len(axes) > 2:
        message = f"a convolution has 1 or 2 axes, not {len(axes)}"
        raise Mistake(message, option="axes")
    return feature, rule.new_dim("out_dim", "out")


def _check_step_form(rule: Rule, extent: int) -> None:
    if rule.options["padding"] != ((extent - 1, 0),):
        raise Mistake(
            f"along the loop over `{rule.loop}`, a window must end at the current step",
            hint="set `padding: causal`, or put this layer outside the loop",
            option="padding",
        )
    if rule.options["stride"] != (1,):
        raise Mistake(
            "a loop gives one frame for each step, so `stride` must be 1",
            hint="put this layer outside the loop",
            option="stride",
        )


def _declare_weights(rule: Rule, width: Dim, out: Dim) -> None:
    rule.weight("weight", *map(as_dim, rule.options["size"]), width, out)
    if rule.options["bias"]:
        rule.weight("bias", out)
