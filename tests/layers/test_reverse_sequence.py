"""`reverse_sequence` is TensorFlow's ReverseSequence, in any axis order."""

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.helpers.models import MODES, build, in_mode, randomize_weights
from tests.helpers.paths import GOLDEN

SIZES = {"batch": 3, "steps": 4, "a": 2, "b": 1, "c": 5}


@st.composite
def axis_orders(draw):
    others = draw(st.lists(st.sampled_from("abc"), unique=True))
    return draw(st.permutations(["batch", "steps", *others]))


@settings(max_examples=20, deadline=None, derandomize=True)
@given(
    order=axis_orders(),
    counts=st.lists(st.integers(0, 4), max_size=3),
    dtype=st.sampled_from(["int32", "int64"]),
    is_dynamic=st.booleans(),
)
def test_equals_tensorflow_and_twice_is_the_identity(order, counts, dtype, is_dynamic):
    model = build(f"""
        dims: {{steps: {"dynamic" if is_dynamic else 4}, a: 2, b: 1, c: 5}}
        inputs:
          x: {{shape: [{", ".join(order)}]}}
          n: {{shape: [batch], dtype: {dtype}}}
        network:
          once: reverse_sequence(x, axis=steps, lengths=n)
          twice: reverse_sequence(once, axis=steps, lengths=n)
          whole: reverse_sequence(x, axis=steps)
        outputs: [once, twice, whole]
    """).Model()
    shape = [(SIZES | {"batch": len(counts)})[dim] for dim in order]
    x = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    n, full = np.array(counts, dtype), np.full(len(counts), 4)
    out = model(x=x, n=n, **({"x_lens": full} if is_dynamic else {}))

    first = ["batch", "steps"] if is_dynamic else ["batch"]
    layout = [order.index(dim) for dim in first + [d for d in order if d not in first]]
    axes = order.index("steps"), order.index("batch")
    for name, expected in {
        "once": tf.reverse_sequence(x, n, *axes),
        "twice": x,
        "whole": np.flip(x, axes[0]),
    }.items():
        np.testing.assert_array_equal(out[name], np.transpose(expected, layout), name)


def reversed_rows(x, counts):
    y = x.copy()
    for row, count in enumerate(counts):
        y[row, :count] = x[row, :count][::-1]
    return y


@pytest.fixture(scope="module")
def golden():
    return build(GOLDEN / "reverse_sequence.yaml").Model()


def golden_in_mode(model, mode):
    """Gives the outputs, and the gradients of their products with the inputs."""

    def run(x, lens, table, counts):
        fixed_x, fixed_table = tf.stop_gradient(x), tf.stop_gradient(table)
        with tf.GradientTape() as tape:
            tape.watch([x, table])
            time_major = tf.transpose(x, [1, 0, 2])
            out = model(
                x=x, x_lens=lens, time_major=time_major, table=table, counts=counts
            )
            loss = tf.reduce_sum(
                (out["reversed"] + out["reversed_time_major"]) * fixed_x
            )
            loss += tf.reduce_sum(out["reversed_prefix"] * fixed_table)
        return out, tape.gradient(loss, [x, table])

    numbers = tf.TensorSpec([None], tf.int32)
    specs = [tf.TensorSpec([None, None, 2]), numbers, tf.TensorSpec([None, 5]), numbers]
    return in_mode(mode, run, specs, autograph=False)


def golden_arguments(lens, counts):
    rng, rows = np.random.default_rng(0), len(lens)
    x = rng.normal(size=[rows, 4, 2]).astype(np.float32)
    table = rng.normal(size=[rows, 5]).astype(np.float32)
    return x, np.array(lens, np.int32), table, np.array(counts, np.int32)


@pytest.mark.parametrize("mode", MODES)
def test_golden_equals_numpy_forward_and_backward(golden, mode):
    run = golden_in_mode(golden, mode)
    for lengths in (([4, 0, 3], [5, 2, 0]), ([], [])):
        x, lens, table, counts = arguments = golden_arguments(*lengths)
        out, (x_gradient, table_gradient) = run(*arguments)
        expected = reversed_rows(x, lens) * (np.arange(4) < lens[:, None])[..., None]
        np.testing.assert_array_equal(out["reversed"], expected)
        np.testing.assert_array_equal(out["reversed_time_major"], expected)
        np.testing.assert_array_equal(x_gradient, 2 * expected)
        for y in (out["reversed_prefix"], table_gradient):
            np.testing.assert_array_equal(y, reversed_rows(table, counts))


@pytest.mark.parametrize("count", [-1, 6])
@pytest.mark.parametrize("mode", ["eager", "graph"])
def test_a_length_outside_the_axis_names_the_layer(golden, mode, count):
    errors = (ValueError, tf.errors.InvalidArgumentError)
    with pytest.raises(errors, match="reversed_prefix: lengths must be between 0"):
        golden_in_mode(golden, mode)(*golden_arguments([1], [count]))


def test_xla_drops_the_check_but_keeps_the_other_rows_right(golden):
    _, _, table, _ = arguments = golden_arguments([4, 0, 3], [6, 2, 5])
    out, _ = golden_in_mode(golden, "xla")(*arguments)
    expected = reversed_rows(table[1:], [2, 5])
    np.testing.assert_array_equal(out["reversed_prefix"][1:], expected)


def test_lengths_cannot_reach_into_the_padding():
    model = build("""
        dims: {time: dynamic}
        inputs: {x: {shape: [batch, time]}}
        network:
          output: reverse_sequence(x, lengths=length(x) + 1)
    """).Model()
    with pytest.raises(ValueError, match="output: lengths must be between 0"):
        model(x=np.ones([1, 5]), x_lens=[2])


def test_a_backward_lstm_is_a_forward_one_between_two_reversals():
    model = build("""
        dims: {time: dynamic, feature: 3}
        inputs: {x: {shape: [batch, time, feature]}}
        network:
          bw: {class: lstm, from: x, out_dim: 4, direction: -1}
          fw: {class: lstm, from: reverse_sequence(x), out_dim: 4, weights_of: bw}
          turned: reverse_sequence(fw)
        outputs: [bw, turned]
    """).Model()
    randomize_weights(model.parameters())
    out = model(x=np.random.default_rng(0).normal(size=[3, 5, 3]), x_lens=[5, 0, 2])
    assert np.any(out["bw"])
    np.testing.assert_allclose(out["turned"], out["bw"], atol=1e-6)
