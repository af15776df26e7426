"""Recurrent layers. Inside a loop, each is one step with its state."""

from __future__ import annotations

from codegen.diagnostics import Mistake
from codegen.dims import TensorType
from codegen.layers.declaration import Option, layer
from codegen.layers.dense import BIAS, OUT_DIM
from codegen.layers.initializers import (
    BIAS_INIT,
    GLOROT_UNIFORM,
    INITIALIZER,
    WEIGHT_INIT,
)
from codegen.layers.kinds import DIRECTION
from codegen.layers.rule import Rule
from codegen.layers.sequence import SEQUENCE_AXIS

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
}


@layer("lstm", _OPTIONS, has_weights=True)
def lstm(rule: Rule) -> TensorType:
    """A long short-term memory, which starts from zeros.

    `i, f, g, o = split(x @ weight + h @ recurrent_weight + bias)`, then
    `c = sigmoid(f) * c + sigmoid(i) * tanh(g)` and `h = sigmoid(o) * tanh(c)`.
    It has `weight [in, 4 * out]`, `recurrent_weight [out, 4 * out]` and `bias [4 * out]`.
    """
    return _recurrent(rule, num_gates=4)


@layer("gru", _OPTIONS, has_weights=True)
def gru(rule: Rule) -> TensorType:
    """A gated recurrent unit in the form of cuDNN and PyTorch, which starts from zeros.

    `xr, xz, xn = split(x @ weight + bias)` and
    `hr, hz, hn = split(h @ recurrent_weight + recurrent_bias)`, then
    `z = sigmoid(xz + hz)` and `h = z * h + (1 - z) * tanh(xn + sigmoid(xr + hr) * hn)`.
    It has `weight [in, 3 * out]`, `recurrent_weight [out, 3 * out]`, `bias [3 * out]`
    and, with it, `recurrent_bias [3 * out]`, which starts at zero.
    """
    result = _recurrent(rule, num_gates=3)
    if rule.options["bias"]:
        rule.weight("recurrent_bias", *rule.weights[-1].dims)
    return result


def _recurrent(rule: Rule, num_gates: int) -> TensorType:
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
    gates = rule.make("gates", out * num_gates)
    rule.weight("weight", feature, gates)
    rule.weight("recurrent_weight", out, gates)
    if rule.options["bias"]:
        rule.weight("bias", gates)
    return rule.with_batch(x.replace(feature, out))
