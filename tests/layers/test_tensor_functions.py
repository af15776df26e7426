"""What the conformance suite cannot show: run-time errors, infinities, cut gradients."""

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers.models import build, in_mode


def model_of(expression):
    return build(f"""
        dims: {{time: dynamic, vocab: 3}}
        inputs: {{x: {{shape: [batch, time]}}}}
        network:
          output: {expression}
    """).Model()


def value_and_gradient(expression, x, lens):
    model, x = model_of(expression), tf.constant(x)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = model(x=x, x_lens=lens)["output"]
    return y.numpy().tolist(), tape.gradient(y, x).numpy().tolist()


def test_stop_gradient_makes_its_input_a_constant():
    result = value_and_gradient("x * stop_gradient(x)", [[2.0, 3.0]], [2])
    assert result == ([[4, 9]], [[2, 3]])


def test_logaddexp_neither_overflows_nor_minds_minus_infinity():
    y, gradient = value_and_gradient("logaddexp(x, x)", [[1000.0, -np.inf]], [2])
    np.testing.assert_allclose(y, [[1000 + np.log(2), -np.inf]])
    assert gradient == [[1, 0]]


def test_the_maximum_of_minus_infinity_does_not_come_from_the_padding():
    y, _ = value_and_gradient("reduce_max(x)", [[-np.inf, 5.0]], [1])
    assert y == [-np.inf]


def test_a_number_that_is_no_label_names_the_layer():
    model = model_of("cast(x - 1, sparse=vocab)")
    out = model(x=[[3.0, 0.0]], x_lens=[1])["output"]
    assert out.numpy().tolist() == [[2, 0]]
    with pytest.raises(ValueError, match="output must hold indices into vocab"):
        model(x=[[3.0, 0.0]], x_lens=[2])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        ("tensorflow:reduce_sum", r"must return float32 \[.*\], not float32 \[\]"),
        ("tensorflow:math.is_nan", "must return float32 .*, not bool"),
        ("tensorflow:transpose", "tensorflow:transpose must (return|keep)"),
    ],
)
@pytest.mark.parametrize("mode", ["eager", "graph"])
def test_a_wrong_result_of_python_names_the_function(function, message, mode):
    model = model_of(f"{{class: python, from: x, function: '{function}'}}")
    signature = [tf.TensorSpec([None, None])]
    run = in_mode(mode, lambda x: model(x=x, x_lens=[2]), signature, autograph=False)
    with pytest.raises((ValueError, tf.errors.InvalidArgumentError), match=message):
        run(np.ones([1, 2], np.float32))
