"""Recurrent layers, over a whole sequence or as one step of a loop."""

from __future__ import annotations

from codegen.dims import Dim
from codegen.targets.returnn.layers.dense import features
from codegen.targets.returnn.net import (
    SINGLE_STEP,
    Call,
    Code,
)
from codegen.targets.returnn.op import Op, Value, without_none
from codegen.targets.returnn.support import lowers, refusal
from codegen.targets.returnn.variables import bias_init, initializer, weight_init

_SHARED = "out_dim direction axis bias weight_init recurrent_init bias_init"
# RETURNN has the candidate first, then the input, forget and output gates.
_GATE_ORDER = (2, 0, 1, 3)


def _axis(op: Op) -> Dim | Code:
    axis: Dim = op.options["axis"]
    if op.stepwise:
        return SINGLE_STEP
    if op.node.loop and axis == op.node.loop.dim:
        raise refusal(
            f"`{op.node.class_name}` over all of `{axis}` inside a loop over it",
            hint="apply it outside the loop",
        )
    return axis


@lowers("lstm", options=f"{_SHARED} forget_bias_init recurrent_weight_dropout")
def lstm(op: Op) -> Value:
    options, x = op.options, op.types[0]
    out, rate = options["out_dim"], options["recurrent_weight_dropout"]
    if len(x.dims) - bool(x.batch) > 1 + (not op.stepwise):
        raise refusal(f"`lstm` with further dims, as in {x}")
    if not op.stepwise and options["axis"].is_static:
        raise refusal("`lstm` along a static axis", option="axis")
    if rate and op.node.loop:
        raise refusal(
            "`recurrent_weight_dropout` in a loop", option="recurrent_weight_dropout"
        )
    is_direct = x.batch and (not op.stepwise or op.lowering.varies(op.node, 0))
    source = features(op) if is_direct else op.sequence()
    inits = [initializer(options[name]) for name in ("weight_init", "recurrent_init")]
    is_default = inits == ["glorot_uniform"] * 2
    names = {"weight": "W", "recurrent_weight": "W_re", "bias": "b"}
    if not options["bias"]:
        gates, init = op.node.facts.weights[0].dims[1], weight_init(
            options["weight_init"]
        )
        source = op.layer(
            "gates",
            "linear",
            source,
            out_dim=gates,
            with_bias=False,
            forward_weights_init=init,
        )
        op.holds(source, {"weight": names.pop("weight")}, _GATE_ORDER)
    layer = op.layer(
        "lstm",
        "rec",
        source,
        unit="nativelstm2",
        axis=_axis(op),
        out_dim=out,
        direction=-1 if options["direction"] == -1 else None,
        input_projection=None if options["bias"] else False,
        unit_opts={"rec_weight_dropout": rate} if rate else None,
        forward_weights_init=None if is_default else inits[0],
        recurrent_weights_init=None if is_default else inits[1],
        bias_init=_lstm_bias_init(op) if options["bias"] else None,
    )
    return op.holds(layer, names, _GATE_ORDER)


def _lstm_bias_init(op: Op) -> str | float | None:
    extra, init = op.options["forget_bias_init"], initializer(op.options["bias_init"])
    if not extra:
        return init or None
    if isinstance(init, str):
        raise refusal(
            "`forget_bias_init` with a random `bias_init`", option="forget_bias_init"
        )
    return f"numpy.repeat({[init, init, init + extra, init]}, {op.options['out_dim'].size})"


@lowers("gru", "rnn", options=f"{_SHARED} nonlinearity")
def cell(op: Op) -> Value:
    options, name, axis = op.options, op.node.class_name, _axis(op)
    if isinstance(axis, Dim) and (axis.is_static or op.node.loop):
        raise refusal(
            f"`{name}` along a static axis, or over a whole sequence in a loop"
        )
    if len(op.types[0].dims) - bool(op.types[0].batch) > 1 + (not op.stepwise):
        raise refusal(f"`{name}` with further dims, as in {op.types[0]}")
    keywords = {
        "nonlinearity": (
            None if options["nonlinearity"] == "tanh" else options["nonlinearity"]
        ),
        "bias": None if options["bias"] else False,
        "weight_init": weight_init(options["weight_init"]),
        "recurrent_init": weight_init(options["recurrent_init"]),
        "bias_init": bias_init(options["bias_init"]) if options["bias"] else None,
    }
    unit = Call(f"{name}_unit", (options["out_dim"],), without_none(keywords))
    source = op.sequence()
    names = {"weight": "input/W", "bias": "input/b"}
    names |= {"recurrent_weight": "recurrent/W", "recurrent_bias": "recurrent/b"}
    if op.stepwise:
        return op.holds(op.layer(name, "subnetwork", source, subnetwork=unit), names)
    is_reversed = options["direction"] == -1
    if is_reversed:
        source = op.block("reversed", "reverse_layer", source, axis)
    layer = op.holds(op.layer(name, "rec", source, axis=axis, unit=unit), names)
    return op.block(name, "reverse_layer", layer, axis) if is_reversed else layer
