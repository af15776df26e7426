"""A class's declared reach is that of the frames which its gradient touches."""

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers.models import build, load_text

FRAMES = 12
LAYERS = [
    "class: tanh",
    "class: linear, out_dim: 2",
    "class: layer_norm",
    "class: softmax, axis: time",
    "class: conv, out_dim: 2, size: 3",
    "class: conv, out_dim: 2, size: 4, stride: 2",
    "class: conv, out_dim: 2, size: 3, padding: causal",
    "class: pool, mode: average, size: 3, stride: 2, padding: same",
    "class: window, size: 3",
    "class: cumsum, axis: time",
    "class: cumsum, axis: time, reverse: true",
    "class: lstm, out_dim: 2",
    "class: gru, out_dim: 2, direction: -1",
    "class: self_attention, heads: 1",
    "class: self_attention, heads: 1, causal: true",
]


@pytest.mark.parametrize("layer", LAYERS)
def test_a_frame_depends_on_exactly_the_frames_in_its_reach(layer):
    spec = f"""
        dims: {{time: dynamic}}
        inputs: {{x: {{shape: [batch, time, 3]}}}}
        network: {{output: {{from: x, {layer}}}}}
    """
    graph = load_text(spec)._graph
    (time,) = graph.inputs["x"].type.dynamic_dims
    before, after, stride = graph.outputs["output"].original().reach(time)

    frame = 3
    x = tf.constant(np.random.default_rng(0).normal(size=[1, FRAMES, 3]), tf.float32)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = build(spec).Model()(x=x, x_lens=[FRAMES])["output"]
        objective = tf.reduce_sum(tf.sin(y[0, frame] + 1))
    is_read = tape.gradient(objective, x).numpy()[0].any(axis=1)
    distances = np.arange(FRAMES) - frame * stride
    assert list(is_read) == list((-before <= distances) & (distances <= after))
