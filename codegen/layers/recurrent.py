"""Recurrent layers. Inside a loop, each is one step with its state."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from codegen.diagnostics import Mistake
from codegen.dims import Dim, TensorType, as_dim
from codegen.layers.declaration import Option, layer
from codegen.layers.dense import BIAS, OUT_DIM
from codegen.layers.initializers import (
    BIAS_INIT,
    GLOROT_UNIFORM,
    INITIALIZER,
    WEIGHT_INIT,
    check_first_value,
    like_torch_recurrent,
)
from codegen.layers.kinds import BOOLEAN, DIRECTION, NEW_DIM, RATE, REAL, Keyword, Real
from codegen.layers.rule import Rule
from codegen.layers.sequence import SEQUENCE_AXIS
from codegen.layers.traits import FUTURE, PAST, AxisUse, Options, Reaches

_OPTIONS = {
    "out_dim": OUT_DIM,
    "direction": Option(DIRECTION, "-1 runs from each sequence's own end.", 1),
    "axis": SEQUENCE_AXIS,
    "bias": BIAS,
    "weight_init": WEIGHT_INIT,
    "recurrent_init": Option(
        INITIALIZER, "The first values of `recurrent_weight`.", GLOROT_UNIFORM
    ),
    "bias_init": BIAS_INIT,
    "nonlinearity": Option(
        Keyword("tanh", "relu", "sigmoid", "identity"),
        "What stands in place of `tanh`.",
        "tanh",
    ),
}
_BOUND = Real(least=1e-20)
# What makes an LSTM more than the plain one.
LSTM_EXTENSIONS = {
    "cell_dim": Option(
        NEW_DIM, "The size of `c`. With it, `h` is projected to `out_dim`.", None
    ),
    "peepholes": Option(BOOLEAN, "Whether the gates see `c`.", False),
    "cell_clip": Option(_BOUND, "Keeps `c` between this and its negative.", None),
    "hidden_clip": Option(_BOUND, "Keeps `h` between this and its negative.", None),
    "gate_norm": Option(
        Keyword("none", "separate", "joint", "per_gate"),
        "Layer norm on each of the two products, on their sum, or on each gate's part "
        "of the sum.",
        "none",
    ),
    "cell_norm": Option(
        Keyword("none", "output", "state", "both"),
        "What reads `c` through a layer norm: `h`, the next step, or both.",
        "none",
    ),
    "hidden_norm": Option(BOOLEAN, "Whether `h` passes through a layer norm.", False),
    "epsilon": Option(_BOUND, "What the norms add to the variance.", 1e-5),
    "cell_zoneout": Option(RATE, "The rate of zoneout on `c`.", 0.0),
    "hidden_zoneout": Option(RATE, "The rate of zoneout on `h`.", 0.0),
    "zoneout_result": Option(
        BOOLEAN, "Whether the result is `h` after zoneout, or else before it.", True
    ),
    "recurrent_dropout": Option(
        RATE, "The rate of dropout on `h` where the gates read it.", 0.0
    ),
    "candidate_dropout": Option(RATE, "The rate of dropout on `tanh(g)`.", 0.0),
    "recurrent_weight_dropout": Option(
        RATE, "The rate of dropout on `recurrent_weight`.", 0.0
    ),
}
_LSTM_OPTIONS = {
    **_OPTIONS,
    "forget_bias_init": Option(
        REAL, "What is added to the first values of the forget gate's `bias`.", 0.0
    ),
    **LSTM_EXTENSIONS,
}


def _is_random(options: Mapping[str, Any]) -> bool:
    return any(options[name] for name, o in LSTM_EXTENSIONS.items() if o.kind is RATE)


def _reach(options: Options) -> Reaches:
    return {options["axis"]: PAST if options["direction"] == 1 else FUTURE}


@layer(
    "lstm",
    _LSTM_OPTIONS,
    has_weights=True,
    torch_initializers=like_torch_recurrent,
    draws=_is_random,
    axes=AxisUse(folds_others=True),
    reach=_reach,
)
def lstm(rule: Rule) -> TensorType:
    """A long short-term memory, which starts from zeros.

    `i, f, g, o = split(x @ weight + h @ recurrent_weight + bias)`, then
    `c = sigmoid(f) * c + sigmoid(i) * tanh(g)` and `h = sigmoid(o) * tanh(c)`.
    It has `weight [in, 4 * cell]`, `recurrent_weight [out, 4 * cell]` and
    `bias [4 * cell]`, where `cell` is `cell_dim`, or else `out`.

    The variants combine freely, and act in this order within a step:

    - `gate_norm` (Ba et al. 2016) acts before `bias` is added. It has
      `gate_norm.scale [4 * cell]`; `separate` has `input_norm.scale` and
      `recurrent_norm.scale` instead.
    - `peepholes` (Gers et al. 2002): the rows of `peephole_weight [3, cell]`, which
      starts at zero, multiply the old `c` for `i` and `f`, and the new `c` for `o`.
      `o` sees it after `cell_clip`.
    - `cell_norm` has `cell_norm.scale [cell]` and `cell_norm.bias [cell]`.
    - `cell_dim` (Sak et al. 2014) multiplies `h` by `projection_weight [cell, out]`,
      whose first values come from `weight_init`. `hidden_clip` follows.
    - `hidden_norm` has `hidden_norm.scale [out]` and `hidden_norm.bias [out]`.
    - Zoneout (Krueger et al. 2017): in training, each element keeps its old value with
      the probability `rate`. Otherwise it becomes `rate * old + (1 - rate) * new`.

    The dropouts keep their masks for all steps, inside a loop too. Each sequence has its
    own for `h` and `g`, and the whole batch shares that of `recurrent_weight`.
    """
    options = rule.options
    check_first_value(options["forget_bias_init"], "forget_bias_init")
    is_projected = options["cell_dim"] is not None
    cell = rule.new_dim("cell_dim", "cell") if is_projected else None
    result = _recurrent(rule, num_gates=4, cell=cell)
    out, gates = rule.weights[1].dims
    cell = out if cell is None else cell
    if options["gate_norm"] == "separate":
        rule.weight("input_norm.scale", gates)
        rule.weight("recurrent_norm.scale", gates)
    elif options["gate_norm"] != "none":
        rule.weight("gate_norm.scale", gates)
    if options["peepholes"]:
        rule.weight("peephole_weight", as_dim(3), cell)
    if options["cell_norm"] != "none":
        rule.weight("cell_norm.scale", cell)
        rule.weight("cell_norm.bias", cell)
    if is_projected:
        rule.weight("projection_weight", cell, out)
    if options["hidden_norm"]:
        rule.weight("hidden_norm.scale", out)
        rule.weight("hidden_norm.bias", out)
    _check_prerequisites(rule)
    if not options["hidden_zoneout"]:  # no mistake, since a param may set the rate
        options["zoneout_result"] = True
    return result


def _check_prerequisites(rule: Rule) -> None:
    options = rule.options
    has_norm = any(weight.name.endswith("norm.scale") for weight in rule.weights)
    if not has_norm and options["epsilon"] != LSTM_EXTENSIONS["epsilon"].default:
        message = "`epsilon` needs `gate_norm`, `cell_norm` or `hidden_norm`"
        raise Mistake(message, option="epsilon")
    if options["forget_bias_init"] and not options["bias"]:
        message = "`forget_bias_init` needs `bias: true`"
        raise Mistake(message, option="forget_bias_init")


@layer(
    "gru",
    {
        **_OPTIONS,
        "reset_after": Option(
            BOOLEAN, "Whether the reset gate acts after the state's product.", True
        ),
    },
    has_weights=True,
    torch_initializers=like_torch_recurrent,
    axes=AxisUse(folds_others=True),
    reach=_reach,
)
def gru(rule: Rule) -> TensorType:
    """A gated recurrent unit in the form of cuDNN and PyTorch, which starts from zeros.

    `xr, xz, xn = split(x @ weight + bias)` and
    `hr, hz, hn = split(h @ recurrent_weight + recurrent_bias)`, then
    `z = sigmoid(xz + hz)` and `h = z * h + (1 - z) * tanh(xn + sigmoid(xr + hr) * hn)`.
    It has `weight [in, 3 * out]`, `recurrent_weight [out, 3 * out]`, `bias [3 * out]`
    and, with it, `recurrent_bias [3 * out]`, which starts at zero.

    `reset_after: false` is the form of Cho et al. 2014. There `sigmoid(xr + hr)`
    multiplies `h` before the product that gives `hn`, and `recurrent_bias` is absent.
    """
    result = _recurrent(rule, num_gates=3)
    if rule.options["bias"] and rule.options["reset_after"]:
        rule.weight("recurrent_bias", *rule.weights[-1].dims)
    return result


@layer(
    "rnn",
    _OPTIONS,
    has_weights=True,
    torch_initializers=like_torch_recurrent,
    axes=AxisUse(folds_others=True),
    reach=_reach,
)
def rnn(rule: Rule) -> TensorType:
    """`h = tanh(x @ weight + h @ recurrent_weight + bias)`, which starts from zeros.

    It has `weight [in, out]`, `recurrent_weight [out, out]` and `bias [out]`.
    """
    return _recurrent(rule, num_gates=1)


def _recurrent(rule: Rule, num_gates: int, cell: Dim | None = None) -> TensorType:
    x = rule.floats()
    feature, out = rule.feature(x), rule.new_dim("out_dim", "out")
    if rule.sequence_axis(x, has_step_form=True) == feature:
        raise Mistake(f"`{feature}` is the feature dim, not a sequence", option="axis")
    if rule.stepwise and rule.options["direction"] == -1:
        raise Mistake(
            "`direction: -1` would need the future steps of the loop",
            hint="set `direction` on the loop, or put this layer outside it",
            option="direction",
        )
    gates = out if cell is None else cell
    if num_gates > 1:
        gates = rule.make("gates", gates * num_gates)
    rule.weight("weight", feature, gates)
    rule.weight("recurrent_weight", out, gates)
    if rule.options["bias"]:
        rule.weight("bias", gates)
    return rule.with_batch(x.replace(feature, out))
