"""Skipping the padding changes no result, no gradient, and no mask in TensorFlow."""

import numpy as np
import pytest

from codegen.planning import packing
from tests.helpers.models import build, each_target, load_text
from tests.helpers.renderings import assert_all_close, results_and_gradients

SPEC = """
include: netgen:conformer
params: {drop: 0}
dims: {time: dynamic}
inputs: {x: {shape: [batch, time, 4]}}
network:
  blocks: {class: conformer_block, from: x, heads: 2, kernel_size: 3, dropout: drop}
  head:
    class: subnetwork
    recompute: true
    network:
      hidden: {class: linear, from: blocks, out_dim: 6}
      output: {class: linear, from: "dropout(glu(hidden), rate=drop)", out_dim: 2}
  up: {class: linear, from: blocks, out_dim: 4, lora: {rank: 2}}
  summed: cumsum(tanh(up) + blocks, axis=time) + up
outputs: [head, head.hidden, summed]
"""


@each_target
@pytest.mark.parametrize("lens", [[5, 2, 0], [5, 5, 5], [0, 0, 0]])
def test_values_and_gradients(target, lens, monkeypatch):
    monkeypatch.setattr(packing, "LEAST_WORK", 0)
    params = {"drop": 0.3} if target == "tensorflow" else {}
    packed = build(SPEC, params, target=target)
    plain = build(SPEC, params, target=target, optimize=False)
    assert hasattr(packed, "RealFrames") and not hasattr(plain, "RealFrames")
    x = np.random.default_rng(0).normal(size=[3, 5, 4]).astype("float32")
    inputs = {"x": x, "x_lens": np.int32(lens)}
    assert_all_close(
        *(results_and_gradients(target, m, inputs) for m in (packed, plain))
    )


@each_target
def test_small_layers_are_not_packed(target):
    assert "RealFrames" not in load_text(SPEC).render(target)
