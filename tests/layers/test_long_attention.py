"""Attention in pieces gives the values and the gradients of attention at once."""

import numpy as np
import pytest

from tests.helpers.models import build, each_target
from tests.helpers.renderings import results_and_gradients

SPEC = """
dims: {time: dynamic}
inputs: {x: {shape: [batch, time, 4]}}
network:
  output: {class: self_attention, from: x, heads: 2, %s}
"""
INPUTS = {
    "x": np.random.default_rng(0).normal(size=[2, 600, 4]).astype("float32"),
    "x_lens": np.int32([600, 280]),
}


@each_target
@pytest.mark.parametrize(
    "options",
    [
        "position: clipped, max_distance: 3",
        "position: relative, mask: key - query <= 5 and query - key < 9",
        "position: rotary, mask: abs(key // 7 - query // 7) <= 1",
    ],
)
def test_pieces_change_nothing(target, options):
    module = build(SPEC % options, target=target)
    plain, if_long = results_and_gradients(target, module, INPUTS), module.if_long
    module.if_long = lambda x, _, *others: if_long(x, 0, *others)  # any counts as long
    in_pieces = results_and_gradients(target, module, INPUTS)
    for found, expected in zip(in_pieces, plain, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=2e-3)
