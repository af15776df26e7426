"""Attention in pieces gives the values and the gradients of attention at once."""

import numpy as np
import pytest

from tests.helpers.models import build, each_target

SPEC = """
dims: {time: dynamic}
inputs: {x: {shape: [batch, time, 4]}}
network:
  output: {class: self_attention, from: x, heads: 2, %s}
"""
X = np.random.default_rng(0).normal(size=[2, 600, 4]).astype("float32")
LENS = np.int32([600, 280])


def in_torch(model):
    import torch

    x = torch.tensor(X, requires_grad=True)
    y = model(x=x, x_lens=LENS)["output"]
    gradients = torch.autograd.grad(y.sin().sum(), [x, *model.parameters()])
    return [y.detach(), *gradients]


def in_tensorflow(model):
    import tensorflow as tf

    signature = [tf.TensorSpec([None, None, 4]), tf.TensorSpec([None], tf.int32)]

    @tf.function(input_signature=signature, autograph=False)
    def run(x, lens):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = model(x=x, x_lens=lens)["output"]
            loss = tf.reduce_sum(tf.sin(y))
        gradients = tape.gradient(loss, [x, *model.trainable_variables])
        return [y, *map(tf.convert_to_tensor, gradients)]

    return run(X, LENS)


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
    model, run = module.Model(), in_torch if target == "torch" else in_tensorflow
    names, plain = module.attend_in_pieces.__globals__, run(model)
    if_long = names["if_long"]  # now, any sequence counts as long
    names["if_long"] = lambda x, _, *others: if_long(x, 0, *others)
    for found, expected in zip(run(model), plain, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=2e-3)
