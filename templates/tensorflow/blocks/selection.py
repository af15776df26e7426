"""Reading at positions that differ from row to row."""

from __future__ import annotations

import math

import tensorflow as tf

from codegen.templates.tensorflow.blocks.padding import tensor_shape


def take_positions(x: tf.Tensor, position: tf.Tensor, axis: int = 1) -> tf.Tensor:
    """x [*rows, n, *rest], position [*rows, *own] -> [*rows, *own, *rest]

    A position that is not below n, or is negative, gives zero.
    """
    # One flat table, because the gradient of a batched gather fails on an empty batch.
    shape = tensor_shape(x)
    rows = math.prod(shape[:axis])
    size = shape[axis]
    rest = shape[axis + 1 :]
    table = tf.reshape(x, [rows * size, *rest])
    table = tf.pad(table, [(0, 1)] + [(0, 0)] * len(rest))  # its last entry is zero

    ones = [1] * (position.shape.rank - axis)
    row_starts = tf.reshape(tf.range(rows) * size, shape[:axis] + ones)
    is_inside = (position >= 0) & (position < size)
    return tf.gather(table, tf.where(is_inside, row_starts + position, rows * size))
