"""Convolutions."""

from __future__ import annotations

from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.references import Member, Setting
from codegen.lowering.sequences import along
from codegen.lowering.steps import own_state, start_state, step_input
from codegen.pycode.build import call, infix, method
from codegen.pycode.tree import Expression

_OF_BOTH = "out_dim size stride padding axis axes bias weight_init bias_init"


@lowers("conv", options=f"{_OF_BOTH} dilation groups")
def conv(op: Op, name: str = "Conv") -> Code:
    dilation = _listed(op, "dilation") if name.startswith("Sliced") else None
    block = _block(op, name, dilation)
    if not op.node.facts.stepwise:
        return _slide(op, block)
    x = step_input(op)
    start_state(op, block, x.dims[:-1], in_dim=op.size(x.dims[-1]))
    return method(block, "step", x, own_state(op))


@lowers("transposed_conv", options=_OF_BOTH)
def transposed_conv(op: Op) -> Code:
    return _slide(op, _block(op, "TransposedConv"))


def _block(op: Op, name: str, dilation: Expression | None = None) -> Member:
    width = op.size(op.node.facts.weights[0].dims[-2])
    sizes = [Setting(size, "size") for size in op.options["size"]]
    shape = [*sizes, width, op.option("out_dim")]
    options = op.changed("bias", "weight_init", "bias_init")
    return op.block(name, op.init, shape, dilation=dilation, **options)


def _listed(op: Op, option: str) -> Expression:
    first, *others = values = op.options[option]
    if others and isinstance(first, tuple) and set(others) == {first}:
        return infix(Setting([first], option), "*", len(values))
    return Setting(list(values), option)


def _slide(op: Op, block: Member) -> Code:
    x, axes = op.x, op.options["axes"]
    inner = (*axes, x.dims[-1])
    settings = {"stride": _listed(op, "stride"), "pad": _listed(op, "padding")}
    return along(
        op,
        op.masked(x, axes),
        inner,
        lambda rows, lens: call(block, rows, **settings),
        [op.dims[x.axis(dim)] for dim in inner],
    )
