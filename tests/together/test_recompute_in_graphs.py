"""`recompute` in TensorFlow's graphs."""

import numpy as np

from tests.helpers.models import build
from tests.helpers.renderings import assert_all_close, results_and_gradients


def test_in_a_branch():
    spec = """
    inputs: {x: {shape: [batch, 3]}, flag: {shape: [], dtype: bool}}
    modules: {dense: {inputs: [x], network: {output: {class: linear, from: x, out_dim: 3}}}}
    network:
      output:
        class: cond
        cond: flag
        then: {output: {class: dense, from: x, recompute: %s}}
        else: {output: 2 * x}
    """
    inputs = {"x": np.ones([2, 3], "float32"), "flag": np.array(True)}
    modules = build(spec % "true"), build(spec % "false")
    assert_all_close(*(results_and_gradients("tensorflow", m, inputs) for m in modules))


def test_a_tape_outside_the_graph_gets_the_same_masks():
    import tensorflow as tf

    spec = """
    inputs: {x: {shape: [batch, 40]}}
    modules: {noisy: {inputs: [x], network: {output: "dropout(x, rate=0.5)"}}}
    network: {output: {class: noisy, from: x, recompute: true}}
    """
    model, x = build(spec).Model(), tf.ones([2, 40])
    run = tf.function(lambda x: model(x=x, training=True)["output"])
    for _ in range(2):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = run(x)
        np.testing.assert_array_equal(tape.gradient(y, x), y)
