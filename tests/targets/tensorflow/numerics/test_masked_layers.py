"""Infinite and extreme values, in places that are padded, hidden or not chosen."""

import numpy as np
import pytest
import tensorflow as tf

from codegen.templates.tensorflow.blocks.dropout import Dropout
from tests.targets.tensorflow.numerics.running import assert_same, each_mode, run

INF, LOWEST = np.inf, float(np.finfo("float32").min)
FRAMES = """
dims: {time: dynamic, f: 2}
inputs: {x: {shape: [batch, time, f]}}
"""


@each_mode
def test_a_sum_of_nothing_but_minus_inf_that_is_not_chosen(mode):
    spec = FRAMES + """
network:
  features: reduce_logsumexp(x)
  frames: reduce_logsumexp(x, axis=time)
  both: reduce_logsumexp(x, axis=[time, f])
outputs:
  a: where(features > -9, features, 0)
  b: where(frames > -9, frames, 0)
  c: where(both > -9, both, 0)
"""
    x = [[[-INF, -INF], [0, 0]], [[0, -INF], [0, 0]]]
    _, gradients = run(spec, mode, x=x, x_lens=[1, 1])
    assert_same(gradients["x"], np.array([[[0, 0], [0, 0]], [[3, 0], [0, 0]]]))


@each_mode
@pytest.mark.parametrize("padding", [0, 3])
def test_padding_does_not_compete_with_the_lowest_values(mode, padding):
    spec = FRAMES + """
network: {output: x}
outputs:
  softmax: softmax(x, axis=time)
  log_softmax: log_softmax(x, axis=time)
  pooled: pool(x, mode=max, size=2, padding=same)
"""
    x = [[[-INF, LOWEST], *[[0, 0]] * padding]]
    results, gradients = run(spec, mode, x=x, x_lens=[1])
    expected = {"softmax": [0, 1], "log_softmax": [-INF, 0], "pooled": [-INF, LOWEST]}
    for name, frame in expected.items():
        assert results[name][0, 0].tolist() == frame
    assert gradients["x"][0, 0, 1] == 1 and np.isfinite(gradients["x"]).all()


@pytest.mark.parametrize("lowest", ["-inf", "-3.4e38"])
@pytest.mark.parametrize("optimize", [True, False])
def test_a_mask_that_is_false_throughout_the_padding(lowest, optimize):
    spec = f"""
    dims: {{time: dynamic, f: 2}}
    inputs:
      x: {{shape: [batch, time, f]}}
      allowed: {{shape: [batch, time, f], dtype: bool}}
    network:
      weights: softmax(x + where(allowed, 0, {lowest}) * 2)
      summed: dot(x, weights, reduce=time)
      loop:
        class: rec
        axis: time
        network:
          weights: softmax(rec_unstack(x) + where(rec_unstack(allowed), 0, {lowest}) * 2)
          output: {{class: linear, from: weights, out_dim: f}}
    outputs: [summed, loop]
    """

    def results(size):
        x, allowed = [[[1.0, 2.0]] * size], [[[True, False]] * size]
        found, gradients = run(
            spec, optimize=optimize, x=x, allowed=allowed, x_lens=[1]
        )
        return found["summed"], gradients.pop("x")[:, :1], gradients

    assert_same(results(3), results(1))


@pytest.mark.parametrize("value", [INF, np.nan, LOWEST, 1e32])
@pytest.mark.parametrize("optimize", [True, False])
def test_attention_is_blind_to_the_frames_that_it_hides(value, optimize):
    spec = FRAMES + """
network:
  output:
    class: rec
    axis: time
    network:
      output:
        class: self_attention
        from: rec_unstack(x)
        heads: 1
        causal: true
        mask: query - key < 1
"""

    def frames(middle):
        x = [[[3.0, -4.0], [middle, middle], [5.0, 1.0]]]
        return run(spec, optimize=optimize, x=x, x_lens=[3])[0]["output"][0]

    found = frames(value)
    assert_same(found[::2], frames(0.0)[::2])
    assert np.isfinite(value) or not np.isfinite(found[1]).any()


def test_attention_gives_padding_no_weight_however_low_the_scores():
    spec = FRAMES + "network: {output: {class: self_attention, from: x, heads: 1}}"
    for frame in ([1e17, 1e17], [1e17, -1e17], [1e17, 0.0], [0.0, 1e17]):
        alone, padded = (run(spec, x=[[frame] * n], x_lens=[1])[0] for n in (1, 2))
        assert_same(padded["output"][:, :1], alone["output"])


@pytest.mark.parametrize("rate", [1e-12, 0.1, 0.5, 0.9, 1 - 1e-12])
def test_dropout_keeps_the_masks_of_its_stream_and_drops_even_inf(rate):
    stream, twin = (tf.random.Generator.from_state([0, 1, 2], "philox") for _ in "ab")
    dropout = Dropout(stream, rate)
    for _ in range(2):
        draws = twin.uniform_full_int([999], tf.int32).numpy()
        expected = np.where(draws >= int((rate - 0.5) * 2**32), INF, 0)
        np.testing.assert_array_equal(dropout(tf.fill([999], INF), True), expected)
