"""Users' checkpoints hold these names, so they never change."""

import pytest

from codegen.layers import CLASSES
from codegen.returnn.target import variables_of
from codegen.returnn.target.layers import LOWERERS
from tests.helpers.models import load_text

SPEC = """\
dims: {time: dynamic, feature: 4, vocab: 3}
inputs:
  x: {shape: [batch, time, feature]}
  labels: {shape: [batch, time], sparse: vocab}
network:
  output: {class: %s}
"""
NORM = {"scale": "scale", "bias": "bias"}
CONV = {"weight": "W", "bias": "bias"}
CELL = {"weight": "input/W", "bias": "input/b", "recurrent_weight": "recurrent/W"}
ATTENTION = {
    f"{part}.{ours}": f"{part}/{theirs}"
    for part in ("query", "key", "value", "output")
    for ours, theirs in (("weight", "W"), ("bias", "b"))
}
NAMES = {
    "linear, from: x, out_dim: 2": {"weight": "W", "bias": "b"},
    "embedding, from: labels, out_dim: 2": {"weight": "W"},
    "prelu, from: x": {"weight": "W"},
    "variable, shape: [feature]": {"weight": "W"},
    "positional_embedding, from: x, max_length: 9": {"weight": "W"},
    "conv, from: x, out_dim: 2, size: 3": CONV,
    "transposed_conv, from: x, out_dim: 2, size: 3": CONV,
    "layer_norm, from: x": NORM,
    "rms_norm, from: x, bias: true": NORM,
    "group_norm, from: x, groups: 2": NORM,
    "batch_norm, from: x": {
        "scale": "batch_norm/v2_gamma",
        "bias": "batch_norm/v2_beta",
        "mean": "batch_norm/v2_mean",
        "variance": "batch_norm/v2_variance",
    },
    "lstm, from: x, out_dim: 2": {
        "weight": "W",
        "recurrent_weight": "W_re",
        "bias": "b",
    },
    "lstm, from: x, out_dim: 2, cell_dim: 3, peepholes: true": {
        **CELL,
        "peephole_weight": "peepholes/W",
        "projection_weight": "projection/W",
    },
    "gru, from: x, out_dim: 2": {**CELL, "recurrent_bias": "recurrent/b"},
    "rnn, from: x, out_dim: 2": CELL,
    "cross_attention, from: x, memory: x, heads: 2": ATTENTION,
    "self_attention, from: x, heads: 2, position: clipped": {
        **ATTENTION,
        "position.weight": "position/W",
    },
    "self_attention, from: x, heads: 2, position: relative": {
        **ATTENTION,
        "position.weight": "position/W",
        "content_bias": "content_bias/b",
        "position_bias": "position_bias/b",
    },
}


@pytest.mark.parametrize("layer", NAMES)
def test_a_weight_keeps_its_variable(layer):
    variables = variables_of(load_text(SPEC % layer)._graph)
    assert {path: variable.name for path, variable in variables.items()} == {
        f"output.{ours}": f"output/{theirs}" for ours, theirs in NAMES[layer].items()
    }


def test_each_class_with_weights_is_pinned():
    weighted = {x for x in LOWERERS.support if x in CLASSES and CLASSES[x].has_weights}
    assert weighted == {layer.partition(",")[0] for layer in NAMES}
