"""Dropout in training, which has no reference to equal."""

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers.models import MODES, build, in_mode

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


RANDOM_LAYERS = """
    dims: {time: dynamic, feature: 6}
    inputs:
      x: {shape: [batch, time, feature]}
    network:
      dropped: dropout(x, rate=0.3)
      augmented: spec_augment(x)
      attended: {class: self_attention, from: x, heads: 2, dropout: 0.3}
      zoned: {class: lstm, from: x, out_dim: 4, cell_zoneout: 0.3, recurrent_dropout: 0.3}
      thinned: {class: lstm, from: x, out_dim: 4, recurrent_weight_dropout: 0.3}
      stepped:
        class: rec
        axis: time
        network:
          both: concat(rec_unstack(x), prev:output)
          output: {class: lstm, from: both, out_dim: 4, recurrent_weight_dropout: 0.3}
    outputs: [dropped, augmented, attended, zoned, thinned, stepped]
"""


@pytest.mark.slow
def test_xla_draws_the_same_masks():
    x = np.random.default_rng(0).normal(size=[3, 9, 6]).astype(np.float32)
    inputs, new_model = {"x": x, "x_lens": [9, 4, 7]}, build(RANDOM_LAYERS).Model
    plain, eager = new_model()(**inputs), new_model()(**inputs, training=True)
    compiled = tf.function(new_model(), jit_compile=True, autograph=False)
    for name, y in compiled(**inputs, training=True).items():
        np.testing.assert_allclose(y, eager[name], atol=1e-5, err_msg=name)
        assert name.endswith("_lens") or not np.allclose(y, plain[name], atol=1e-3)


@pytest.mark.parametrize("rate", [0.1, 0.7])
def test_weight_dropout_drops_its_share(rate):
    model = build(f"""
        dims: {{time: dynamic}}
        inputs:
          x: {{shape: [batch, time, 3]}}
        network:
          output: {{class: lstm, from: x, out_dim: 32, recurrent_weight_dropout: {rate}}}
        """).Model()
    with tf.GradientTape() as tape:
        y = model(x=tf.ones([1, 3, 3]), x_lens=[3], training=True)["output"]
    (recurrent,) = [x for x in model.trainable_variables if x.shape == (32, 128)]
    is_dropped = tape.gradient(y, recurrent).numpy() == 0
    assert is_dropped.mean() == pytest.approx(rate, abs=0.03)


def test_a_weight_dropped_lstm_that_trains_at_once_and_searches_in_steps():
    model = build("""
    dims: {time: dynamic}
    inputs: {labels: {shape: [batch, time], sparse: 3}}
    network:
      decoder:
        class: rec
        axis: time
        network:
          embed: {class: embedding, from: prev:output, out_dim: 2}
          lstm: {class: lstm, from: embed, out_dim: 3, recurrent_weight_dropout: 0.3}
          output: {class: choice, from: log_softmax(lstm), target: labels}
    outputs: [decoder]
    losses:
      ce: {class: cross_entropy, from: decoder.lstm, target: labels}
    """).Model()
    found = model.search(labels=[[0, 0]], labels_lens=[2], beam_size=1)
    loss = model.losses(labels=found["decoder"][:, 0], labels_lens=[2])["ce"]
    assert float(loss.total) == pytest.approx(
        -float(found["decoder_scores"][0, 0]), 1e-4
    )
