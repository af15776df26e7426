"""Pooling."""

from __future__ import annotations

from codegen.targets.python.code import call
from codegen.targets.tensorflow.op import Op, lowers


@lowers("pool")
def pool(op: Op) -> str:
    text, options = op.x.code, op.options
    settings = zip(
        *(options[name] for name in ("axes", "size", "stride", "padding")), strict=True
    )
    for axis, size, stride, padding in settings:
        place = op.x.axis(axis)
        text = call(
            f"{options['mode']}_pool",
            text,
            op.lens_or_none(axis),
            size=op.setting(size, "size"),
            stride=op.setting(stride, "stride") if stride != size else None,
            padding=op.setting(padding, "padding") if any(padding) else None,
            axis=place if place != 1 else None,
        )
    return text
