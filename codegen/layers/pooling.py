"""Pooling, and the rules for sliding windows that convolutions share with it."""

from __future__ import annotations

from typing import Any

from codegen.diagnostics import Mistake
from codegen.dims import Dim, TensorType
from codegen.dims.dim import windows
from codegen.layers.declaration import Option, layer
from codegen.layers.kinds import AXES, PADDING, POSITIVE, Keyword, ListOf
from codegen.layers.rule import Rule
from codegen.layers.sequence import SEQUENCE_AXIS
from codegen.layers.traits import Options, Reaches, window_reach

WINDOW_OPTIONS = {
    "size": Option(ListOf(POSITIVE), "The size of the window on each axis."),
    "padding": Option(
        PADDING,
        "`same` adds `(size - 1) // 2` frames on the left and `size // 2` on the right, "
        "which gives `ceil(length / stride)` frames; `causal` adds all on the left.",
        ("valid",),
    ),
    "axis": SEQUENCE_AXIS,
    "axes": Option(AXES, "Several axes, in place of `axis`.", None),
}


def window_axes(
    rule: Rule, x: TensorType, has_step_form: bool = False
) -> tuple[Dim, ...]:
    """Settles `axis` or `axes` into `axes`."""
    if rule.options["axes"] is not None:
        if rule.options["axis"] is not None:
            raise Mistake("give `axis` or `axes`, not both", option="axes")
        if len(rule.options["axes"]) > 1:
            return rule.axes(x)
        (rule.options["axis"],) = rule.options["axes"]
    axes = (rule.sequence_axis(x, has_step_form=has_step_form),)
    rule.options.update(axis=None, axes=axes)
    return axes


def for_each_axis(rule: Rule, option: str) -> tuple[Any, ...]:
    """Settles an option that has one value for all axes, or one for each."""
    values, count = rule.options[option], len(rule.options["axes"])
    if len(values) not in (1, count):
        raise Mistake(
            f"`{option}` has {len(values)} values, but there "
            + ("is 1 axis" if count == 1 else f"are {count} axes"),
            hint="list them in `axes`",
            option=option,
        )
    rule.options[option] = settled = tuple(values) * (count // len(values))
    return settled


def window_padding(axis: Dim, extent: int, padding: Any) -> tuple[int, int]:
    """The frames that `padding` adds on each side. A window must then fit."""
    left, right = {
        "valid": (0, 0),
        "same": ((extent - 1) // 2, extent // 2),
        "causal": (extent - 1, 0),
    }.get(padding, padding)
    if axis.size is not None and axis.size + left + right < extent:
        message = f"a window of {extent} does not fit into `{axis.describe()}`"
        raise Mistake(message, option="size")
    return left, right


def slide(rule: Rule, x: TensorType, extents: tuple[int, ...]) -> TensorType:
    """Settles `stride` and `padding`, and gives `x` with the dims of the windows."""
    strides, amounts = for_each_axis(rule, "stride"), []
    for axis, extent, stride, padding in zip(
        rule.options["axes"],
        extents,
        strides,
        for_each_axis(rule, "padding"),
        strict=True,
    ):
        left, right = window_padding(axis, extent, padding)
        amounts.append((left, right))
        if axis in x.dims:
            counted = windows(axis, extent, stride, left + right)
            x = x.replace(axis, rule.derive(axis, counted))
    rule.options["padding"] = tuple(amounts)
    return x


def windows_reach(options: Options) -> Reaches:
    sizes, gaps = options["size"], options.get("dilation")
    return {
        axis: window_reach(
            (sizes[i] - 1) * (gaps[i] if gaps else 1) + 1,
            options["padding"][i],
            options["stride"][i],
        )
        for i, axis in enumerate(options["axes"])
    }


@layer(
    "pool",
    {
        "mode": Option(
            Keyword("max", "average", synonyms={"avg": "average", "mean": "average"}),
            "What is taken of each window.",
        ),
        "stride": Option(ListOf(POSITIVE), "The step. Default: `size`.", None),
        **WINDOW_OPTIONS,
    },
    reach=windows_reach,
)
def pool(rule: Rule) -> TensorType:
    """The maximum or the average of each window.

    Only real frames count, never padding. A window without any gives zero.
    """
    x = rule.floats()
    window_axes(rule, x)
    sizes = for_each_axis(rule, "size")
    rule.options["stride"] = rule.options["stride"] or sizes
    return slide(rule, x, sizes)
