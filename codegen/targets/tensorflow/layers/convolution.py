"""Convolutions."""

from __future__ import annotations

from codegen.targets.python.code import call, items
from codegen.targets.tensorflow.layers.recurrent import step_input
from codegen.targets.tensorflow.op import Op, lowers
from codegen.targets.tensorflow.values import Value


@lowers("conv")
def conv(op: Op) -> Value | str:
    name = _fastest_block(op)
    dilation = _listed(op, "dilation") if name.startswith("Sliced") else None
    block = _block(op, name, dilation)
    if not op.node.facts.stepwise:
        return _slide(op, block)
    x = step_input(op)
    op.start(block, x.dims[:-1], in_dim=op.size(x.dims[-1]))
    return call(f"{block}.step", x, op.state)


@lowers("transposed_conv")
def transposed_conv(op: Op) -> Value:
    return _slide(op, _block(op, "TransposedConv"))


def _fastest_block(op: Op) -> str:
    groups, dilation = op.options["groups"], op.options["dilation"]
    if groups == 1:
        return "Conv" if max(dilation) == 1 else "SlicedConv"
    if groups != op.x.dims[-1].size:
        return "SlicedConv"
    if dilation == (1,) and not op.lowering.xla:
        return "DepthwiseConv"
    return "SlicedDepthwiseConv" if groups == op.dims[-1].size else "SlicedConv"


def _block(op: Op, name: str, dilation: str | None = None) -> str:
    width = op.size(op.node.facts.weights[0].dims[-2])
    sizes = [op.setting(size, "size") for size in op.options["size"]]
    shape = items([*sizes, width, op.option("out_dim")])
    options = op.changed("bias", "weight_init", "bias_init")
    return op.block(name, op.init, shape, dilation=dilation, **options)


def _listed(op: Op, option: str) -> str:
    first, *others = values = op.options[option]
    if others and isinstance(first, tuple) and set(others) == {first}:
        return f"{op.setting([first], option)} * {len(values)}"
    return op.setting(list(values), option)


def _slide(op: Op, block: str) -> Value:
    x, axes = op.x, op.options["axes"]
    inner = (*axes, x.dims[-1])
    settings = {"stride": _listed(op, "stride"), "pad": _listed(op, "padding")}
    return op.along(
        op.masked(x, axes),
        inner,
        lambda rows, lens: call(block, rows, **settings),
        [op.dims[x.axis(dim)] for dim in inner],
    )
