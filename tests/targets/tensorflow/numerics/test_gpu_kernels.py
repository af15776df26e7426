"""On a GPU, nothing as large as an activation would cross the bus."""

import pytest
import tensorflow as tf

from tests.helpers.models import build
from tests.helpers.paths import GOLDEN
from tests.targets.tensorflow.numerics import kernel_registry
from tests.targets.tensorflow.training.tiny_goldens import mean_loss

pytestmark = pytest.mark.skipif(
    not kernel_registry.has_gpu_kernels(), reason="this TensorFlow has no GPU kernels"
)
ROWS, FRAMES, LABELS = 8, 400, 20


def test_a_training_step_with_dropout_and_ctc(monkeypatch):
    # Generated code picks some of its forms by the device.
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: [kind])
    model = build(GOLDEN / "conformer.yaml", {"num_layers": 1, "mel": 80}).Model()

    @tf.function(autograph=False)
    def step(batch):
        with tf.GradientTape() as tape:
            loss = mean_loss(model, batch, training=True)
        return tape.gradient(loss, model.trainable_variables)

    lens = tf.TensorSpec([ROWS], tf.int32)
    function = step.get_concrete_function(
        {
            "data": tf.TensorSpec([ROWS, FRAMES, 80]),
            "labels": tf.TensorSpec([ROWS, LABELS], tf.int32),
            "data_lens": lens,
            "labels_lens": lens,
        }
    )
    assert not kernel_registry.floats_on_the_host(function)
    sizes = {
        (op_type, tensor.shape.num_elements() or 0)
        for op_type, tensor in kernel_registry.host_tensors(function)
    }
    assert not {(op_type, size) for op_type, size in sizes if size > ROWS * FRAMES}


def test_the_position_of_an_extreme_integer():
    model = build("""
    dims: {time: dynamic, f: 3}
    inputs: {x: {shape: [batch, time, f], dtype: int32}}
    network: {output: "argmax(x) + argmin(x)"}
    outputs: {a: output, b: "argmax(x, axis=time)"}
    """).Model()
    inputs = {"x": tf.constant([[[2**31 - 2, 2**31 - 1, 5]]]), "x_lens": [1]}
    assert model(**inputs)["a"] == 1 + 2
    function = tf.function(model.__call__).get_concrete_function(**inputs)
    on_the_host = {
        op_type for op_type, x in kernel_registry.host_tensors(function) if x.shape.rank
    }
    assert not on_the_host & {"ArgMax", "ArgMin"}


def test_the_registry_shows_a_comparison_of_int32():
    function = tf.function(lambda x: x >= 0, autograph=False).get_concrete_function
    assert kernel_registry.host_tensors(function(tf.TensorSpec([9], tf.int32)))
    assert not kernel_registry.host_tensors(function(tf.TensorSpec([9], tf.int64)))
