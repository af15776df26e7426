"""What a generated model accepts, and how it refuses the rest."""

import numpy as np
import pytest
import tensorflow as tf

from codegen.templates.tensorflow.blocks.inputs import InputChecker, check_indices

GOOD = {
    "x": np.ones([2, 4, 3]),
    "labels": np.ones([4, 2], np.int64),
    "x_lens": [4, 0],
    "labels_lens": [4, 0],
}
MISTAKES = [
    ({"x": np.ones([2, 4, 5])}, "x .*: the size of mfcc must be 3"),
    ({"labels": [[1, 1]] * 3}, "labels .*: the size of time must be as in x"),
    ({"labels": [[1]] * 4}, "labels .*: the size of batch must be as in x"),
    ({"x_lens": [4]}, "x_lens .*: the size of batch must be as in x"),
    ({"labels_lens": [4, 1]}, "labels_lens and x_lens disagree .* of time"),
    ({"x_lens": [5, 0], "labels_lens": [5, 0]}, "x_lens must be between .* of time"),
    ({"x_lens": [4, -1], "labels_lens": [4, -1]}, "x_lens must be between .* of time"),
    ({"labels": [[0, 6]] * 4}, "labels must hold indices into vocab, from 0 to 5"),
    ({"labels": [[0, -1]] * 4}, "labels must hold indices into vocab, from 0 to 5"),
]


def check(x, labels, x_lens, labels_lens):
    inputs = InputChecker()
    x = inputs("x", x, tf.float32, batch=None, time=None, mfcc=3)
    labels = inputs("labels", labels, tf.int32, time=None, batch=None)
    lens = inputs.shared_lengths("time", x_lens=x_lens, labels_lens=labels_lens)
    return x, check_indices("labels", labels, "vocab", 6), lens


@pytest.fixture(scope="module")
def traced():
    """The checks as a graph that knows no size and no rank."""
    signature = [tf.TensorSpec(None), *[tf.TensorSpec(None, tf.int32)] * 3]
    return tf.function(check, input_signature=signature)


@pytest.mark.parametrize("left_out", [{}, {"x_lens": None}, {"labels_lens": None}])
def test_arrays_and_lists_are_converted(left_out):
    x, labels, lens = check(**GOOD | left_out)
    assert (x.dtype, labels.dtype, lens.dtype) == (tf.float32, tf.int32, tf.int32)
    assert lens.numpy().tolist() == [4, 0]


def test_an_empty_list_is_the_lengths_of_an_empty_batch():
    *_, lens = check(np.ones([0, 4, 3]), np.ones([4, 0], int), [], None)
    assert (lens.shape, lens.dtype) == ([0], tf.int32)


def test_static_sizes_become_known(traced):
    x, labels, lens = traced.get_concrete_function().structured_outputs
    assert x.shape.as_list() == [None, None, 3]
    assert (labels.shape.rank, lens.shape.rank) == (2, 1)
    assert traced(**GOOD)[2].numpy().tolist() == [4, 0]


@pytest.mark.parametrize(
    "mistake, message",
    [
        *MISTAKES,
        ({"x": np.ones([2, 4])}, r"x must be \[batch, time, mfcc\], not \(2, 4\)"),
        ({"x_lens": 4}, r"x_lens must be \[batch\]"),
        ({"labels": np.ones([4, 2])}, "labels must be int32, not float64"),
        ({"x_lens": [3.5, 0]}, "x_lens must be int32, not float32"),
        ({"x_lens": None, "labels_lens": None}, "time as x_lens or labels_lens"),
    ],
)
def test_a_mistake_is_named_at_once(mistake, message):
    with pytest.raises(ValueError, match=message):
        check(**GOOD | mistake)


@pytest.mark.parametrize("mistake, message", MISTAKES)
def test_a_mistake_is_named_when_the_graph_runs(traced, mistake, message):
    with pytest.raises(tf.errors.InvalidArgumentError, match=message):
        traced(**GOOD | mistake)


def test_a_wrong_static_size_is_named_while_tracing():
    specs = [tf.TensorSpec([None, None, 5]), tf.TensorSpec([None, None], tf.int32)]
    with pytest.raises(ValueError, match="the size of mfcc must be 3"):
        tf.function(check, autograph=False).get_concrete_function(*specs, [4], None)
