"""Data augmentation."""

from __future__ import annotations

from typing import Any

from codegen.diagnostics import Mistake
from codegen.dims import TensorType
from codegen.layers.declaration import Option, layer
from codegen.layers.kinds import AXIS, NATURAL, POSITIVE, REAL, TENSOR, ListOf
from codegen.layers.rule import Rule
from codegen.layers.sequence import SEQUENCE_AXIS


class CountRange(ListOf):
    """`[least, most]`. A single number is both."""

    def __init__(self) -> None:
        super().__init__(NATURAL)
        self.description = "a whole number, or `[least, most]`"

    def convert(self, value: Any) -> tuple[int, int]:
        counts = super().convert(value)
        if len(counts) > 2:
            raise self.refuse(value)
        if counts[0] > counts[-1]:
            raise Mistake(f"the least, {counts[0]}, is above the most, {counts[-1]}")
        return counts[0], counts[-1]


@layer(
    "spec_augment",
    {
        "time_masks": Option(CountRange(), "How many spans of frames.", (2, 8)),
        "frames_per_time_mask": Option(
            POSITIVE,
            "Raises the most of `time_masks` to `length // frames_per_time_mask`.",
            None,
        ),
        "max_time_width": Option(POSITIVE, "The most frames in a span.", 20),
        "feature_masks": Option(CountRange(), "How many spans of features.", (2, 5)),
        "max_feature_width": Option(
            POSITIVE, "The most features in a span. Default: a fifth of them.", None
        ),
        "strength": Option(
            TENSOR,
            "A factor from 0 to 1 on the least and the most masks, which are then "
            "rounded down: a scalar, or one for each row. An input can ramp it up.",
            None,
        ),
        "value": Option(REAL, "What the masked elements become.", 0.0),
        "axis": SEQUENCE_AXIS,
        "feature_axis": Option(AXIS, "The features. Default: the feature dim.", None),
    },
    draws=lambda options: True,
    # Other dims share a row's masks, and the steps of a loop must not.
    mixes_rows=True,
    broadcasts=("strength",),
)
def spec_augment(rule: Rule) -> TensorType:
    """In training, sets random spans of frames and of features to `value`.

    This is SpecAugment (Park et al. 2019) without time warping. For each row and each
    of the two axes, it draws uniformly a number of masks, a distinct start for each
    within the row's length, and a width from 1 up to the most. Spans may overlap, and
    stop at the end. Other dims share the masks. Outside training it gives its input.
    """
    x = rule.floats()
    time, feature = rule.sequence_axis(x), rule.feature_axis(x, "feature_axis")
    if not feature.is_static or feature == time:
        raise Mistake(
            f"`{feature}` cannot be the features: they are a static dim besides `axis`",
            option="feature_axis",
        )
    if x.batch is None:
        raise Mistake(f"masks are drawn for each row, but {x} has no batch dim")
    if rule.options["max_feature_width"] is None:
        rule.options["max_feature_width"] = max(feature.static_size // 5, 1)
    if "strength" in rule.slots:
        strength = rule.floats(rule.slots["strength"])
        if strength.dims not in ((), (x.batch,)):
            message = f"`strength` must be a scalar or `[{x.batch}]`, not {strength}"
            raise Mistake(message, option="strength")
    return x
