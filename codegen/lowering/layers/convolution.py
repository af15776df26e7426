"""Convolutions."""

from __future__ import annotations

from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.references import Member, Setting
from codegen.lowering.sequences import along
from codegen.lowering.steps import own_state, start_state, step_input
from codegen.pycode.build import call, method
from codegen.pycode.tree import Expression

_OF_BOTH = "out_dim size stride padding axis axes bias weight_init bias_init"


@lowers("conv", options=f"{_OF_BOTH} dilation groups")
def conv(op: Op, name: str = "Conv") -> Code:
    dilation = _each(op, "dilation", unless=1)
    block = _block(op, name, dilation=dilation, **op.changed("groups"))
    if not op.node.facts.stepwise:
        return _slide(op, block)
    x = step_input(op)
    start_state(op, block, x.dims[:-1])
    return method(block, "step", x, own_state(op))


@lowers("transposed_conv", options=_OF_BOTH)
def transposed_conv(op: Op) -> Code:
    return _slide(op, _block(op, "TransposedConv"))


def _block(op: Op, name: str, **options: Expression | None) -> Member:
    return op.block(
        name,
        op.init,
        op.size(op.x.dims[-1]),
        op.option("out_dim"),
        size=_each(op, "size"),
        stride=_each(op, "stride", unless=1),
        padding=_each(op, "padding", unless=(0, 0)),
        **options,
        **op.changed("bias", "weight_init", "bias_init"),
    )


def _each(op: Op, option: str, unless: object = None) -> Expression | None:
    """An option with one value for each axis, unless all are at that default."""
    values = op.options[option]
    return None if set(values) == {unless} else Setting(list(values), option)


def _slide(op: Op, block: Member) -> Code:
    x, axes = op.x, op.options["axes"]
    inner = (*axes, x.dims[-1])
    result = [op.dims[x.axis(dim)] for dim in inner]
    return along(
        op, op.masked(x, axes), inner, lambda rows, _: call(block, rows), result
    )
