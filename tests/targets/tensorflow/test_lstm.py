"""The LSTM's hand-derived gradient, where the conformance suite does not take it."""

import numpy as np
import pytest
import tensorflow as tf

from codegen.templates.tensorflow.blocks.lstm import Lstm
from codegen.templates.tensorflow.blocks.parameters import Initializer


def value_and_gradients(function, weights, x, lens):
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x, lens)
        loss = tf.reduce_sum(tf.cos(y + 1))
    return [y, *tape.gradient(loss, [x, *weights])]


def test_it_survives_a_saved_model(tmp_path):
    init, module = Initializer(0), tf.Module()
    lstm = Lstm(init, 3, 2)
    module.weights = list(init.parameters.values())
    signature = [tf.TensorSpec([None, None, 3]), tf.TensorSpec([None], tf.int32)]
    module.run = tf.function(lstm.__call__, input_signature=signature)
    tf.saved_model.save(module, str(tmp_path))
    restored = tf.saved_model.load(str(tmp_path))

    batch = tf.random.stateless_normal([2, 4, 3], (0, 0)), tf.constant([2, 4])
    expected = value_and_gradients(lstm, module.weights, *batch)
    actual = value_and_gradients(restored.run, restored.weights, *batch)
    for a, b in zip(actual, expected, strict=True):
        np.testing.assert_allclose(a, b, atol=1e-5, equal_nan=False)


@pytest.mark.parametrize("reverse", [False, True])
def test_no_gradient_explodes_in_long_padding(reverse):
    init = Initializer(0)
    lstm = Lstm(init, 3, 2, recurrent_init=lambda shape, seed: tf.fill(shape, 50.0))
    x, lens = tf.random.stateless_normal([1, 60, 3], (0, 0)), tf.constant([1])

    def weight_gradients(x):
        weights = init.parameters.values()
        return value_and_gradients(lambda *a: lstm(*a, reverse), weights, x, lens)[2:]

    for a, b in zip(weight_gradients(x), weight_gradients(x[:, :1]), strict=True):
        np.testing.assert_allclose(a, b, atol=1e-5, equal_nan=False)
