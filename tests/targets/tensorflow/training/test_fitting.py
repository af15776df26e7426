"""The goldens learn, and their forms for XLA learn alike."""

import re

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers.paths import GOLDEN
from tests.targets.tensorflow.training.tiny_goldens import (
    TINY,
    mean_loss,
    signature_of,
    tiny,
    weights_of,
)

# With smoothing, the least loss is the entropy of the smoothed target.
SMOOTHED_CLASSES = {"transformer": 5, "transformer_encoder": 4}


def least_loss(name):
    if name not in SMOOTHED_CLASSES:
        return 0.0
    classes = SMOOTHED_CLASSES[name]
    target = 0.9 * np.eye(classes)[0] + 0.1 / classes
    return -np.sum(target * np.log(target))


def test_every_golden_with_a_loss_is_fitted():
    specs = {path.stem: path.read_text() for path in GOLDEN.glob("*.yaml")}
    assert {n for n in specs if re.search("^losses:", specs[n], re.M)} == set(TINY)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=() if name == "lm_fusion" else pytest.mark.slow)
        for name in TINY
    ],
)
def test_a_golden_fits_a_tiny_batch(name):
    module, batch = tiny(name)
    model, optimizer = module.Model(), tf.keras.optimizers.Adam(0.01)

    @tf.function(input_signature=[signature_of(batch)], autograph=False)
    def step(batch):
        with tf.GradientTape() as tape:
            loss = mean_loss(model, batch, training=True)
        weights = model.trainable_variables
        optimizer.apply(tape.gradient(loss, weights), weights)

    first_weights = weights_of(model)
    before = mean_loss(model, batch, training=False) - least_loss(name)
    for _ in range(150):
        step(batch)
    after = mean_loss(model, batch, training=False) - least_loss(name)
    assert 0 <= after < before / 20
    for path, value in weights_of(model).items():
        if path.startswith("decoder.lm."):
            np.testing.assert_array_equal(value, first_weights[path], path)
