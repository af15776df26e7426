"""Convolutions."""

from __future__ import annotations

from collections.abc import Callable

from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.references import Member, Setting
from codegen.lowering.sequences import along
from codegen.lowering.steps import own_state, start_state, step_input
from codegen.pycode.build import call, method
from codegen.pycode.tree import Expression

_SHARED_OPTIONS = "out_dim size stride padding axis axes bias weight_init bias_init"


@lowers("conv", options=f"{_SHARED_OPTIONS} dilation groups")
def conv(op: Op, name: str = "Conv") -> Code:
    block = make_block(op, name, padding=_own_padding(op), **kernel_options(op))
    if not op.node.facts.stepwise:
        return slide(op, lambda rows: call(block, rows, padding=_other_padding(op)))
    x = step_input(op)
    start_state(op, block, x.dims[:-1])
    return method(block, "step", x, own_state(op))


@lowers("transposed_conv", options=_SHARED_OPTIONS)
def transposed_conv(op: Op) -> Code:
    block = make_block(op, "TransposedConv", padding=_own_padding(op))
    return slide(op, lambda rows: call(block, rows, padding=_other_padding(op)))


def _own_padding(op: Op) -> Expression | None:
    is_streamed = "whole_padding" in op.options
    return _per_axis(op, "whole_padding" if is_streamed else "padding", unless=(0, 0))


def _other_padding(op: Op) -> Expression | None:
    """A stream's frames bring their padding with them."""
    return _per_axis(op, "padding") if "whole_padding" in op.options else None


def padding(op: Op) -> Expression | None:
    return _per_axis(op, "padding", unless=(0, 0))


def kernel_options(op: Op) -> dict[str, Expression | None]:
    return {"dilation": _per_axis(op, "dilation", unless=1), **op.changed("groups")}


def make_block(op: Op, name: str, **options: Expression | None) -> Member:
    return op.block(
        name,
        op.init,
        op.size(op.x.dims[-1]),
        op.option("out_dim"),
        size=_per_axis(op, "size"),
        stride=_per_axis(op, "stride", unless=1),
        **options,
        **op.changed("bias", "weight_init", "bias_init"),
    )


def _per_axis(op: Op, option: str, unless: object = None) -> Expression | None:
    """An option with one value for each axis, unless all are at that default."""
    values = op.options[option]
    return None if set(values) == {unless} else Setting(list(values), option)


def slide(op: Op, apply: Callable[[Expression], Expression]) -> Code:
    """`apply` takes zero-padded sequences [batch, axes..., in]."""
    x, axes = op.x, op.options["axes"]
    inner = (*axes, x.dims[-1])
    result = [op.dims[x.axis(dim)] for dim in inner]
    return along(op, op.masked(x, axes), inner, lambda rows, _: apply(rows), result)
