"""golden/if_else.yaml equals NumPy, and a branch never sees the other's rows."""

import itertools

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers.models import MODES, build, in_mode
from tests.helpers.paths import GOLDEN
from tests.helpers.reference import softmax

MASKS = ([True, False, False, True], [True] * 4, [False] * 4, [])
# With the loss sum(SLOPES * y), a softmax has a gradient too.
SLOPES = np.array([1.0, -2.0, 0.5], np.float32)


def reference(x1, x2, chosen, flag):
    rows, soft = chosen[:, None], softmax(x1 + x2)
    return {
        "y1": np.where(rows, x1 * x2, x1 + x2),
        "y2": np.where(rows, x1 + x2, x1 * x2),
        "selected": soft[chosen],
        "filled": np.where(rows, soft, x2),
        "whole_batch": x1 * x2 if flag else x1 - x2,
    }


def reference_gradients(x1, x2, chosen, flag):
    """For each output, the gradients of x1 and of x2."""
    rows, soft = chosen[:, None], softmax(x1 + x2)
    product, ones = np.array([x2, x1]) * SLOPES, np.ones([2, *x1.shape]) * SLOPES
    through_softmax = soft * (SLOPES - (soft * SLOPES).sum(1, keepdims=True))
    return {
        "y1": np.where(rows, product, ones),
        "y2": np.where(rows, ones, product),
        "selected": np.where(rows, through_softmax, 0 * ones),
        "filled": np.where(rows, through_softmax, ones * [[[0]], [[1]]]),
        "whole_batch": product if flag else ones * [[[1]], [[-1]]],
    }


@pytest.mark.parametrize("xla", [False, True], ids=["default", "for_xla"])
@pytest.mark.parametrize("mode", MODES)
def test_sample_equals_numpy_forward_and_backward(mode, xla):
    model = build(GOLDEN / "if_else.yaml", xla=xla).Model()

    def step(x1, x2, chosen, flag):
        with tf.GradientTape(persistent=True) as tape:
            tape.watch([x1, x2])
            outputs = model(x1=x1, x2=x2, chosen=chosen, flag=flag)
            losses = {name: tf.reduce_sum(y * SLOPES) for name, y in outputs.items()}
        return outputs, {n: tape.gradient(loss, [x1, x2]) for n, loss in losses.items()}

    floats = tf.TensorSpec([None, 3])
    bools = [tf.TensorSpec(shape, tf.bool) for shape in ([None], [])]
    run = in_mode(mode, step, [floats, floats, *bools], autograph=False)
    for mask, flag in itertools.product(MASKS, (True, False)):
        x1, x2 = np.random.default_rng(0).normal(size=[2, len(mask), 3]).astype("f4")
        arguments = x1, x2, np.array(mask, bool), flag
        expected = reference(*arguments), reference_gradients(*arguments)
        for found, wanted in zip(run(*arguments), expected, strict=True):
            assert found.keys() == wanted.keys()
            for name, value in wanted.items():
                assert np.shape(found[name]) == value.shape, (name, mask)
                np.testing.assert_allclose(found[name], value, atol=1e-5, err_msg=name)


POLES = """
    inputs: {x: {shape: [batch]}}
    network:
      scale: {class: variable, shape: [], weight_init: ones}
      output:
        class: if_else
        cond: x > 0
        then: {output: log(scale * x)}
        else: {output: x}
"""


@pytest.mark.parametrize("mode", MODES)
def test_log_of_the_positive_rows_has_finite_gradients(mode):
    model = build(POLES).Model()
    (scale,) = model.parameters().values()

    def step(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = model(x=x)["output"]
        return y, *tape.gradient(y, [x, scale])

    run = in_mode(mode, step, [tf.TensorSpec([None])])
    y, d_x, d_scale = run(np.float32([2, 0, -1]))
    np.testing.assert_allclose([*y, *d_x, d_scale], [np.log(2), 0, -1, 0.5, 1, 1, 1])
    y, d_x, d_scale = run(np.float32([0, 0, -1]))
    np.testing.assert_array_equal([*y, *d_x, d_scale], [0, 0, -1, 1, 1, 1, 0])


@pytest.mark.parametrize("mode, count", [("eager", 2), ("graph", 2), ("xla", 3)])
def test_the_batch_is_really_split_except_under_xla(mode, count):
    rows = build(POLES).Rows
    take = in_mode(mode, lambda x: rows(x > 0).take(x), [tf.TensorSpec([None])])
    taken = take(np.float32([2, -1, 3])).numpy()
    assert len(taken) == count
    assert taken[taken != 0].tolist() == [2, 3]
