"""`training()`, `cond` with several results, and batch statistics in a branch."""

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers.models import MODES, build, in_mode, pad_batch

HEAD = """
    dims: {time: dynamic, feature: 2}
    inputs:
      x: {shape: [batch, time, feature]}
      chosen: {shape: [batch], dtype: bool}
      flag: {shape: [], dtype: bool}
"""
SEQUENCES = [
    np.random.default_rng(length).normal(size=[length, 2]).astype(np.float32)
    for length in (4, 1, 3)
]
X, LENS = pad_batch(SEQUENCES, fill=0), np.int32([4, 1, 3])


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("condition", ["training()", "training() and flag"])
def test_only_the_branch_for_training_updates_its_statistics(mode, condition):
    model = build(f"""{HEAD}
    network:
      phase:
        class: cond
        cond: {condition}
        then: {{y: {{class: batch_norm, from: x, momentum: 1}}, n: length(x), id: 1}}
        else: {{y: -x, n: 2 * length(x), id: 2}}
    outputs: {{y: phase.y, n: phase.n, id: phase.id}}
    """).Model()
    mean, frames = model.parameters()["phase.then.y.mean"], np.concatenate(SEQUENCES)

    def run(training):
        def call(x, flag):
            return model(x=x, x_lens=LENS, flag=flag, training=training)

        signature = [tf.TensorSpec([3, None, 2]), tf.TensorSpec([], tf.bool)]
        return in_mode(mode, call, signature, autograph=False)(X, True)

    outputs = run(training=False)
    np.testing.assert_array_equal(outputs["y"], -X)
    assert (outputs["id"], list(outputs["n"])) == (2, [8, 2, 6])
    assert not mean.numpy().any()
    outputs = run(training=True)
    assert (outputs["id"], list(outputs["n"])) == (1, [4, 1, 3])
    np.testing.assert_allclose(mean, frames.mean(0), atol=1e-6)


@pytest.mark.parametrize("mode", MODES)
def test_batch_norm_counts_only_the_rows_of_its_branch(mode):
    model = build(f"""{HEAD}
    network:
      route:
        class: if_else
        cond: chosen
        then: {{output: {{class: batch_norm, from: last(x) + 1, momentum: 1}}}}
        else:
          frames: {{class: batch_norm, from: x + 1, momentum: 1}}
          output: last(frames)
    outputs: [route]
    """).Model()
    weights = model.parameters()

    def call(x, chosen):
        return model(x=x, x_lens=LENS, chosen=chosen, training=True)["route"]

    signature = [tf.TensorSpec([3, None, 2]), tf.TensorSpec([3], tf.bool)]
    run = in_mode(mode, call, signature, autograph=False)
    y = run(X, np.array([False, True, True]))
    ends = np.array([x[-1] + 1 for x in SEQUENCES[1:]])
    normalised = (ends - ends.mean(0)) / np.sqrt(ends.var(0) + 1e-5)
    np.testing.assert_allclose(y[1:], normalised, atol=1e-4)
    then, other = weights["route.then.output.mean"], weights["route.else.frames.mean"]
    np.testing.assert_allclose(then, ends.mean(0), atol=1e-6)
    np.testing.assert_allclose(other, SEQUENCES[0].mean(0) + 1, atol=1e-6)

    run(X, np.zeros(3, bool))  # a branch without rows keeps its statistics
    np.testing.assert_allclose(then, ends.mean(0), atol=1e-6)
    np.testing.assert_allclose(other, np.concatenate(SEQUENCES).mean(0) + 1, atol=1e-6)
