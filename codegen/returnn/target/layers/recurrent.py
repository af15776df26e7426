"""Recurrent layers, over a whole sequence or as one step of a loop."""

from __future__ import annotations

from typing import Any

from codegen.dims import Dim
from codegen.pycode.tree import Name
from codegen.returnn.target.net import SINGLE_STEP, Call, Layer
from codegen.returnn.target.op import Op, Value, without_none
from codegen.returnn.target.support import lowers, refusal
from codegen.returnn.target.variables import bias_init, initializer, weight_init

_SHARED = (
    "out_dim direction axis bias weight_init recurrent_init bias_init nonlinearity"
)
_LIMITS = "Along a dynamic axis or a loop, and without further dims."
_VARIANTS = (
    "peepholes",
    "cell_clip",
    "hidden_clip",
    "cell_zoneout",
    "hidden_zoneout",
    "zoneout_result",
)
# RETURNN has the candidate first, then the input, forget and output gates.
_GATE_ORDER = (2, 0, 1, 3)


_CELL_VARIABLES = {
    "weight": "input/W",
    "bias": "input/b",
    "recurrent_weight": "recurrent/W",
    "recurrent_bias": "recurrent/b",
    "peephole_weight": "peepholes/W",
    "projection_weight": "projection/W",
}


def _axis(op: Op) -> Dim | Name:
    axis: Dim = op.options["axis"]
    if op.stepwise:
        return SINGLE_STEP
    if op.node.loop and axis == op.node.loop.dim:
        raise refusal(
            f"`{op.node.class_name}` over all of `{axis}` inside a loop over it",
            hint="apply it outside the loop",
        )
    return axis


def _check_dims(op: Op) -> None:
    name, x = op.node.class_name, op.types[0]
    if not op.stepwise and op.options["axis"].is_static:
        raise refusal(f"`{name}` along a static axis", option="axis")
    if len(x.dims) - bool(x.batch) > 1 + (not op.stepwise):
        raise refusal(f"`{name}` with further dims, as in {x}")


@lowers(
    "lstm",
    options=f"{_SHARED} forget_bias_init recurrent_weight_dropout cell_dim {' '.join(_VARIANTS)}",
    limits=f"{_LIMITS} `recurrent_weight_dropout` only on the plain form, outside loops.",
)
def lstm(op: Op) -> Value:
    options = op.options
    out, rate = options["out_dim"], options["recurrent_weight_dropout"]
    _check_dims(op)
    variants = _changed(op, "cell_dim", "nonlinearity", *_VARIANTS)
    if rate and (op.node.loop or variants):
        raise refusal(
            "`recurrent_weight_dropout` in a loop, or on a variant of the LSTM",
            option="recurrent_weight_dropout",
        )
    if variants:
        return _composed(op, variants, _lstm_bias_init(op, forget_gate=1))
    source = op.sequence()
    inits = [initializer(options[name]) for name in ("weight_init", "recurrent_init")]
    is_default = inits == ["glorot_uniform"] * 2
    names = {"weight": "W", "recurrent_weight": "W_re", "bias": "b"}
    if not options["bias"]:
        gates = op.node.facts.weights[0].dims[1]
        source = op.layer(
            "gates",
            "linear",
            source,
            out_dim=gates,
            with_bias=False,
            forward_weights_init=weight_init(options["weight_init"]),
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
        bias_init=_lstm_bias_init(op, _GATE_ORDER.index(1)),
    )
    return op.holds(layer, names, _GATE_ORDER)


def _lstm_bias_init(op: Op, forget_gate: int) -> str | float | None:
    extra = op.options["forget_bias_init"]
    init = initializer(op.options["bias_init"], rank=1)
    if not extra:
        return init or None if op.options["bias"] else None
    if isinstance(init, str):
        raise refusal(
            "`forget_bias_init` with a random `bias_init`", option="forget_bias_init"
        )
    values = [init + extra * (gate == forget_gate) for gate in range(4)]
    return f"numpy.repeat({values}, {op.node.facts.weights[0].shape[1] // 4})"


@lowers("gru", "rnn", options=_SHARED, limits=_LIMITS)
def cell(op: Op) -> Value:
    _check_dims(op)
    init = bias_init(op.options["bias_init"]) if op.options["bias"] else None
    return _composed(op, _changed(op, "nonlinearity"), init)


def _changed(op: Op, *names: str) -> dict[str, Any]:
    assert op.node.op is not None
    return {n: op.options[n] for n in names if op.options[n] != op.node.op.defaults[n]}


def _composed(
    op: Op, variants: dict[str, Any], first_bias: str | float | None
) -> Layer:
    """A cell that is made of RETURNN's layers."""
    options, name, axis = op.options, op.node.class_name, _axis(op)
    if op.node.loop and not op.stepwise:
        raise refusal(f"such a `{name}` over a whole sequence in a loop")
    keywords = variants | {
        "bias": None if options["bias"] else False,
        "weight_init": weight_init(options["weight_init"]),
        "recurrent_init": weight_init(options["recurrent_init"]),
        "bias_init": first_bias,
    }
    unit = Call(f"{name}_unit", (options["out_dim"],), without_none(keywords))
    source, is_reversed = op.sequence(), options["direction"] == -1
    if is_reversed:
        source = op.block("reversed", "reverse_layer", source, axis)
    layer = op.holds(op.block(name, "cell_layer", source, axis, unit), _CELL_VARIABLES)
    if not op.stepwise:
        # So that `place_variables` sets it: RETURNN's own would end in `/rec`.
        layer.options["name_scope"] = ""
    return op.block(name, "reverse_layer", layer, axis) if is_reversed else layer
