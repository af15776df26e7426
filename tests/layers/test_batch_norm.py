"""Batch norm in training, and when its statistics may change."""

import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers.models import MODES, build, in_mode, load_text

SPEC = """
    params: {learns: true}
    dims: {time: dynamic, feature: 1}
    inputs: {x: {shape: [batch, time, feature]}}
    network: {output: {class: batch_norm, from: x + 1, trainable: learns}}
"""
# With the 1 added, the real frames are 1, 3 and 8: mean 4, variance 26 / 3.
X = np.float32([[0, 2, np.nan], [7, np.nan, np.nan], [np.nan] * 3])[..., None]
LENS = np.int32([2, 1, 0])
SIGNATURE = [tf.TensorSpec([None, None, 1]), tf.TensorSpec([None], tf.int32)]


def statistics(model, path="output"):
    weights = model.parameters()
    return [weights[f"{path}.{name}"].numpy().item() for name in ("mean", "variance")]


def real_frames(outputs):
    return outputs["output"].numpy()[[0, 0, 1], [0, 1, 0], 0]


@pytest.mark.parametrize("mode", MODES)
def test_one_update_equals_a_worked_example(mode):
    model = build(SPEC).Model()
    train = in_mode(
        mode, lambda x, n: model(x=x, x_lens=n, training=True), SIGNATURE, False
    )
    expected = np.array([-3, -1, 4]) / np.sqrt(26 / 3 + 1e-5)
    assert real_frames(train(X, LENS)) == pytest.approx(expected, 1e-5)
    assert statistics(model) == pytest.approx([0.4, 0.9 + 2.6 / 3])

    for x, lens in [(X, 0 * LENS), (X[:, :0], 0 * LENS), (X[:0], LENS[:0])]:
        assert not train(x, lens)["output"].numpy().any()
        assert statistics(model) == pytest.approx([0.4, 0.9 + 2.6 / 3])


@pytest.mark.parametrize("learns, training", [(True, False), (False, True)])
def test_evaluation_and_a_frozen_layer_use_and_keep_the_statistics(learns, training):
    model = build(SPEC, {"learns": learns}).Model()
    model.parameters()["output.mean"].assign([2.0])
    model.parameters()["output.variance"].assign([4.0])
    outputs = model(x=X, x_lens=LENS, training=training)
    assert real_frames(outputs) == pytest.approx([-0.5, 0.5, 3], 1e-5)
    assert statistics(model) == [2, 4]
    assert len(model.trainable_variables) == 2 * learns


def test_gradients_in_training_pass_through_the_statistics_and_ignore_padding():
    model, x = build(SPEC).Model(), tf.constant(X)
    with tf.GradientTape() as tape:
        tape.watch(x)
        loss = tf.reduce_sum(tf.sin(model(x=x, x_lens=LENS, training=True)["output"]))

    def reference(frames):
        return np.sin((frames - frames.mean()) / np.sqrt(frames.var() + 1e-5)).sum()

    expected, frames = np.zeros(X.shape), np.array([1.0, 3, 8])
    expected[~np.isnan(X)] = [
        (reference(frames + step) - reference(frames - step)) / 2e-6
        for step in 1e-6 * np.eye(3)
    ]
    np.testing.assert_allclose(tape.gradient(loss, x), expected, atol=1e-5)


def test_a_saved_model_updates_its_statistics(tmp_path):
    model = build(SPEC).Model()
    model.train = tf.function(
        lambda x, n: model(x=x, x_lens=n, training=True), SIGNATURE, autograph=False
    )
    tf.saved_model.save(model, str(tmp_path))
    loaded = tf.saved_model.load(str(tmp_path))
    loaded.train(X, LENS)
    assert loaded.output.mean.numpy() == pytest.approx([0.4])


TWO_REPLICAS = """
import tensorflow as tf
import generated

halves = [tf.config.LogicalDeviceConfiguration()] * 2
tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], halves)
strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
with strategy.scope():
    model = generated.Model()

def step():
    number = tf.distribute.get_replica_context().replica_id_in_sync_group
    x = tf.fill([1, 2, 1], 4 * tf.cast(number, tf.float32))
    model(x=x, x_lens=[2], training=True)

tf.function(lambda: strategy.run(step))()
model.save_weights("w.npz")
model.load_weights("w.npz")
print(*(v.numpy().item() for v in model.parameters()["output.mean"].values))
"""


@pytest.mark.slow  # devices can be split only in a new process
def test_a_checkpoint_holds_the_mean_over_the_replicas(tmp_path):
    (tmp_path / "generated.py").write_text(load_text(SPEC).render())
    command = [sys.executable, "-c", TWO_REPLICAS]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert list(map(float, result.stdout.split())) == pytest.approx([0.3, 0.3])
