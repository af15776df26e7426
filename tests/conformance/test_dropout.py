"""Dropout in training, which has no reference to equal."""

import numpy as np
import pytest
import tensorflow as tf

from tests.support import MODES, build, in_mode

SPEC = """
    dims: {time: dynamic, feature: 50}
    inputs:
      x: {shape: [batch, time, feature]}
    network:
      first: dropout(x, rate=0.2)
      second: dropout(x, rate=0.2)
      locked: {class: dropout, from: x, rate: 0.5, axes: [feature]}
    outputs: [first, second, locked]
"""
ONES = np.ones([4, 40, 50], np.float32)


@pytest.fixture(scope="module")
def generated():
    return build(SPEC)


def trainer(model, mode="eager"):
    def step(x):
        return model(x=x, x_lens=[40] * 4, training=True)

    function = in_mode(mode, step, [tf.TensorSpec([None, None, 50])])
    return lambda: {name: y.numpy() for name, y in function(ONES).items()}


@pytest.mark.parametrize("mode", MODES)
def test_each_layer_and_call_draws_a_new_mask_at_the_rate(generated, mode):
    step = trainer(generated.Model(), mode)
    out, later = step(), step()
    np.testing.assert_allclose(np.unique(out["first"]), [0, 1.25])
    assert np.mean(out["first"] == 0) == pytest.approx(0.2, abs=0.02)
    for other in (out["second"], later["first"]):
        both = (out["first"] == 0) & (other == 0)
        assert both.mean() == pytest.approx(0.2 * 0.2, abs=0.01)


def test_the_mask_varies_over_the_batch_and_its_axes_only(generated):
    locked = trainer(generated.Model())()["locked"]
    assert (locked == locked[:, :1]).all()
    assert (locked[0] != locked[1]).any()
    assert set(locked[0, 0]) == {0, 2}


def test_the_seed_decides_the_masks(generated):
    first, again, other = (trainer(generated.Model(seed))() for seed in (1, 1, 2))
    assert (first["first"] == again["first"]).all()
    assert (first["first"] != other["first"]).any()
