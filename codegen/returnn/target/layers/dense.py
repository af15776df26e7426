"""Linear maps, dropout, gates and concatenation."""

from __future__ import annotations

from codegen.dims import Dim
from codegen.dims.tensor_type import FLOAT
from codegen.returnn.target.formulas import (
    Operand,
    Source,
    apply,
    as_formula,
    infix,
    where,
)
from codegen.returnn.target.layers.elementwise import CALLS
from codegen.returnn.target.net import Layer
from codegen.returnn.target.op import Op, Value
from codegen.returnn.target.support import lowers, refusal
from codegen.returnn.target.variables import bias_init, initializer, weight_init


@lowers("linear", options="out_dim bias weight_init bias_init")
def linear(op: Op) -> Value:
    options, is_tied = op.options, op.node.tied is not None
    has_bias = options["bias"] and not is_tied
    layer = op.layer(
        "linear",
        "linear",
        op.input(),
        in_dim=op.in_dim(),
        out_dim=options["out_dim"],
        with_bias=None if has_bias else False,
        use_transposed_weights=is_tied or None,
        forward_weights_init=weight_init(options["weight_init"]),
        bias_init=bias_init(options["bias_init"]) if has_bias else None,
    )
    op.holds(layer, {"weight": "W"} | ({"bias": "b"} if has_bias else {}))
    if has_bias or not options["bias"]:
        return layer
    init, shape = initializer(options["bias_init"], rank=1), [options["out_dim"]]
    bias = op.layer("bias", "variable", shape=shape, init=init, param_name="b")
    return op.layer(
        "sum", "combine", [layer, op.holds(bias, {"bias": "b"})], kind="add"
    )


@lowers("embedding", options="out_dim weight_init")
def embedding(op: Op) -> Value:
    layer = op.layer(
        "embedding",
        "linear",
        op.input(),
        out_dim=op.options["out_dim"],
        with_bias=False,
        use_transposed_weights=op.node.tied is not None or None,
        forward_weights_init=weight_init(op.options["weight_init"]),
    )
    return op.holds(layer, {"weight": "W"})


@lowers("prelu", options="axis weight_init", limits="No `orthogonal` initialiser.")
def prelu(op: Op) -> Value:
    x, shape = op.input(), [op.options["axis"]]
    init = initializer(op.options["weight_init"], rank=1)
    weight = op.layer("weight", "variable", shape=shape, init=init, param_name="W")
    op.holds(weight, {"weight": "W"})
    return op.result(where(infix(x, ">", 0), x, infix(weight, "*", x)))


@lowers("dropout", options="rate axes")
def dropout(op: Op) -> Value:
    rate = op.options["rate"]
    source = op.each_step() if rate else op.input()
    if (source, rate) in op.lowering.dropped:  # RETURNN would use the same mask again
        source = op.layer("again", "copy", source)
    op.lowering.dropped.add((source, rate))
    shared = list(op.options.get("shared_axes", ()))
    if not shared:
        return op.block("dropout", "dropout_layer", source, rate=rate)
    ones = op.evaluate("ones", apply("tf.ones_like", source), FLOAT)
    fewer = op.layer("fewer", "reduce", ones, mode="mean", axis=shared)
    mask = op.block("mask", "dropout_layer", fewer, rate=rate)
    return op.result(infix(source, "*", mask))


@lowers(
    "spec_augment",
    options="time_masks frames_per_time_mask max_time_width feature_masks max_feature_width "
    "value axis feature_axis",
    limits="Not in a loop.",
)
def spec_augment(op: Op) -> Value:
    options = op.options
    if op.node.loop or op.type.batch is None:
        raise refusal("`spec_augment` in a loop, or without a batch dim")
    frames = (
        options["time_masks"],
        options["max_time_width"],
        options["frames_per_time_mask"],
    )
    features = (options["feature_masks"], options["max_feature_width"], None)
    spans = {options["axis"]: frames, options["feature_axis"]: features}
    return op.block(
        "masked", "spec_augment_layer", op.input(), spans=spans, value=options["value"]
    )


def part(
    op: Op, source: Source, axis: Dim, out: Dim, start: int, step: int = 1
) -> Layer:
    """As many elements of a static axis as `out` has."""
    stop = start + (out.static_size - 1) * step + 1
    bounds = {"start": start, "stop": stop, "step": step if step > 1 else None}
    return op.block("part", "slice_layer", source, axis, out, **bounds)


@lowers("glu", options="gate axis")
def glu(op: Op) -> Value:
    source, axis, gate = op.input(), op.options["axis"], op.options["gate"]
    out = op.type.dims[op.types[0].dims.index(axis)]
    if op.types[0].static_dims == [axis] and gate != "gelu_tanh":
        return op.layer(
            "glu",
            "gating",
            source,
            activation="identity",
            gate_activation=gate,
            out_dim=out,
        )
    a, b = (part(op, source, axis, out, start) for start in (0, out.static_size))
    a.wish, b.wish = f"{op.stem}_values", f"{op.stem}_gates"
    a.type = b.type = op.type
    return infix(a, "*", b if gate == "identity" else CALLS[gate](b))


@lowers("maxout", options="pieces axis")
def maxout(op: Op) -> Value:
    source, axis, pieces = op.input(), op.options["axis"], op.options["pieces"]
    if pieces == 1:
        return source
    out = op.type.dims[op.types[0].dims.index(axis)]
    return op.block("maxout", "maxout_layer", source, axis, out)


@lowers("concat", options="axis")
def concat(op: Op) -> Value:
    axes = op.options["axis"]
    if len(axes) == 1:
        return op.input()
    others = {
        dim
        for x, axis in zip(op.types, axes, strict=True)
        for dim in x.replace(axis).dims
    }
    (out,) = (dim for dim in op.type.dims if dim not in others)
    if out.is_dynamic:
        return _joined_sequences(op, out)
    sources = [(op.input(index), axis) for index, axis in enumerate(axes)]
    is_even = len({len(x.dims) for x in op.types}) == 1 and op.node.loop is None
    return op.layer(
        "concat", "concat", sources, out_dim=out, allow_broadcast=not is_even or None
    )


def _joined_sequences(op: Op, out: Dim) -> Value:
    """RETURNN's `concat` would leave the padding between them."""
    position: Operand = op.positions(out, [op.input(i) for i in range(len(op.types))])
    pieces = []
    for index, axis in enumerate(op.options["axis"]):
        source, x = op.input(index), op.types[index]
        at = op.evaluate("position", as_formula(position), "int32")
        source = op.expanded(source, x, [out.batch] if out.batch else [])
        piece = op.block("piece", "take_layer", source, at, axis)
        piece.type = op.type
        pieces.append((at, piece))
        position = infix(at, "-", op.length(axis, source))
    joined = as_formula(pieces[0][1])
    for at, piece in pieces[1:]:
        joined = where(infix(at, ">=", 0), piece, joined)
    return op.result(joined)
