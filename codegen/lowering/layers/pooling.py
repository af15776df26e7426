"""Pooling."""

from __future__ import annotations

from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.references import Setting
from codegen.pycode.build import call

_FUNCTIONS = {"max": "max_pool", "average": "average_pool"}


@lowers("pool", options="mode size stride padding axis axes")
def pool(op: Op) -> Code:
    code, options = op.x.code, op.options
    settings = zip(
        *(options[name] for name in ("axes", "size", "stride", "padding")), strict=True
    )
    for axis, size, stride, padding in settings:
        code = call(
            _FUNCTIONS[options["mode"]],
            code,
            op.lens_or_none(axis),
            size=Setting(size, "size"),
            stride=Setting(stride, "stride") if stride != size else None,
            padding=Setting(padding, "padding") if any(padding) else None,
            axis=op.x.axis_keyword(axis),
        )
    return code
