"""Reversals and running sums."""

from __future__ import annotations

import math

import tensorflow as tf

from codegen.templates.tensorflow.blocks.inputs import checked_input
from codegen.templates.tensorflow.blocks.padding import Size, slice_axis, tensor_shape
from codegen.templates.tensorflow.blocks.slicing import pad_axis
from codegen.templates.tensorflow.blocks.state import State


def reverse_frames(x: tf.Tensor, lens: tf.Tensor, axis: int = 1) -> tf.Tensor:
    """`x` with the first `lens` frames of each row in reverse order."""
    x = pad_axis(x, (0, 1), axis=axis)  # XLA cannot reverse an empty axis
    return slice_axis(tf.reverse_sequence(x, lens, axis), axis, slice(-1))


def reverse_prefix(
    name: str, x: tf.Tensor, counts: tf.Tensor, limit: Size, axis: int = 1
) -> tf.Tensor:
    """`x` with its first `counts` frames reversed. It starts with their axes."""
    is_valid = (counts >= 0) & (counts <= tf.cast(limit, counts.dtype))
    problem = f"{name}: lengths must be between 0 and the length of the axis"
    counts = checked_input(counts, is_valid, problem)
    shape = tensor_shape(x)
    rank = counts.shape.rank
    rows = tf.reshape(x, [math.prod(shape[:rank]), *shape[rank:]])
    rows = reverse_frames(rows, tf.reshape(counts, [-1]), axis - rank + 1)
    return tf.reshape(rows, shape)


class RunningSum:
    """A cumulative sum along the steps of a loop."""

    @staticmethod
    def start(state: State, shape: list[Size], dtype: tf.DType = tf.float32) -> None:
        state["sum"] = tf.zeros(shape, dtype)

    @staticmethod
    def step(x: tf.Tensor, state: State, exclusive: bool = False) -> tf.Tensor:
        before = state.prev("sum")
        after = before + x
        state["sum"] = after
        return before if exclusive else after
