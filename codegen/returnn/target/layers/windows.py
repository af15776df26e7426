"""Convolution and pooling. RETURNN's `same` is not ours, so the padding is explicit."""

from __future__ import annotations

from typing import Any

from codegen.returnn.target.formulas import Operand, infix
from codegen.returnn.target.layers.selection import taken
from codegen.returnn.target.op import Op, Value
from codegen.returnn.target.support import lowers, refusal
from codegen.returnn.target.variables import bias_init, weight_init

_WINDOW = "size padding axis axes stride"


def _windows(op: Op) -> dict[str, Any]:
    """What each block with a window takes."""
    options, x = op.options, op.types[0]
    dims = op.type.dims[len(op.type.dims) - len(x.dims) :]
    return {
        "axes": list(options["axes"]),
        "out_axes": [dims[x.dims.index(axis)] for axis in options["axes"]],
        "size": options["size"],
        "stride": options["stride"],
        "padding": list(options["padding"]),
    }


def _need_batch(op: Op) -> None:
    if op.type.batch is None:
        raise refusal(
            f"`{op.node.class_name}` without a batch dim", hint="`expand` adds one"
        )


@lowers(
    "conv",
    options=f"{_WINDOW} out_dim bias weight_init bias_init dilation groups",
    limits="Not as a step of a loop, and not depthwise with unequal strides. A dilation goes with no stride, and with axes that are all static or all dynamic.",
)
def conv(op: Op) -> Value:
    options = op.options
    if op.stepwise:
        raise refusal("`conv` as a step of a loop", hint="apply it outside the loop")
    if max(options["stride"]) > 1 < max(options["dilation"]):
        raise refusal("`conv` with both a stride and a dilation", option="dilation")
    if (
        max(options["dilation"]) > 1
        and len({axis.kind for axis in options["axes"]}) > 1
    ):
        raise refusal(
            "dilated `conv` along a static and a dynamic axis", option="dilation"
        )
    is_depthwise = 1 < options["groups"] == op.feature().size
    if is_depthwise and len(set(options["stride"])) > 1:
        raise refusal("depthwise `conv` with unequal strides", option="stride")
    _need_batch(op)
    layer = op.block(
        "conv",
        "conv_layer",
        op.input(),
        **_windows(op),
        in_dim=op.feature(),
        out_dim=options["out_dim"],
        dilation_rate=options["dilation"] if max(options["dilation"]) > 1 else None,
        groups=options["groups"] if options["groups"] > 1 else None,
        with_bias=None if options["bias"] else False,
        forward_weights_init=weight_init(options["weight_init"]),
        bias_init=bias_init(options["bias_init"]) if options["bias"] else None,
    )
    return op.holds(layer, {"weight": "W", "bias": "bias"})


@lowers(
    "transposed_conv",
    options=f"{_WINDOW} out_dim bias weight_init bias_init",
)
def transposed_conv(op: Op) -> Value:
    options = op.options
    _need_batch(op)
    layer = op.block(
        "conv",
        "transposed_conv_layer",
        op.input(),
        **_windows(op),
        in_dim=op.feature(),
        out_dim=options["out_dim"],
        init=weight_init(options["weight_init"]),
        with_bias=None if options["bias"] else False,
        bias_init=bias_init(options["bias_init"]) if options["bias"] else None,
    )
    return op.holds(layer, {"weight": "W", "bias": "bias"})


@lowers("pool", options=f"{_WINDOW} mode", limits="At most three axes.")
def pool(op: Op) -> Value:
    options = op.options
    _need_batch(op)
    if len(options["axes"]) > 3:
        raise refusal("`pool` along more than three axes", option="axes")
    block = "max_pool_layer" if options["mode"] == "max" else "average_pool_layer"
    free = [dim for dim in op.types[0].static_dims if dim not in options["axes"]]
    if not free:
        one = op.own_dim("channel", 1)
        wide = op.layer("channel", "expand_dims", op.input(), axis="feature", dim=one)
        pooled = op.block("pool", block, wide, **_windows(op), in_dim=one)
        return op.layer("pool", "squeeze", pooled, axis=one)
    in_dim = free[-1] if op.types[0].static_dims[1:] else None
    return op.block("pool", block, op.input(), **_windows(op), in_dim=in_dim)


@lowers("window", options="axis size stride padding")
def window(op: Op) -> Value:
    axis, ((left, _),) = op.options["axis"], op.options["padding"]
    source, out = op.input(), op.type.dims[op.types[0].dims.index(axis)]
    start: Operand = op.positions(out, source)
    if op.options["stride"] > 1:
        start = infix(start, "*", op.options["stride"])
    position = infix(start, "+", op.positions(op.options["size"]))
    return taken(op, source, infix(position, "-", left) if left else position, axis)
