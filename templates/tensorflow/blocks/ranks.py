"""For tensors with more axes than TensorFlow's kernels take."""

from __future__ import annotations

import math

import tensorflow as tf

from codegen.templates.tensorflow.blocks.padding import Size, fill_padding, tensor_shape
from codegen.templates.tensorflow.blocks.selection import take_positions


def fill_padding_of_any_rank(
    x: tf.Tensor, lens: tf.Tensor, value: float = 0, axis: int = 1
) -> tf.Tensor:
    shape = tensor_shape(x)
    before = math.prod(shape[1:axis])
    after = math.prod(shape[axis + 1 :])
    merged = tf.reshape(x, [shape[0], before, shape[axis], after])
    return tf.reshape(fill_padding(merged, lens, value, axis=2), shape)


def repeat_along_new_axes(x: tf.Tensor, sizes: list[Size]) -> tf.Tensor:
    """x [...] -> [*sizes, ...]"""
    shape = tensor_shape(x)
    row = tf.reshape(x, [1, math.prod(shape)])
    # No `tf.broadcast_to`: in a loop, XLA cannot compile its gradient.
    rows = tf.where(tf.ones([math.prod(sizes), 1], tf.bool), row, row)
    return tf.reshape(rows, [*sizes, *shape])


def close_gaps(x: tf.Tensor, sizes: list[Size], lens: list[tf.Tensor]) -> tf.Tensor:
    """Moves the real frames to the front of axis 1, which holds several padded axes."""
    return regrid_frames(x, old_sizes=sizes, new_sizes=lens)


def open_gaps(x: tf.Tensor, sizes: list[Size], lens: list[tf.Tensor]) -> tf.Tensor:
    """Moves the real frames of axis 1 back to their places among the padding."""
    return regrid_frames(x, old_sizes=lens, new_sizes=sizes)


def regrid_frames(
    x: tf.Tensor, old_sizes: list[Size], new_sizes: list[Size]
) -> tf.Tensor:
    """Axis 1 holds a flat grid. Each frame keeps its coordinates in one of other sizes.

    A size is a number, or one for each row.
    """
    rest = tf.range(tensor_shape(x)[1])  # the new place, less the coordinates so far
    position = 0
    stride = 1
    for old, new in zip(old_sizes[::-1], new_sizes[::-1], strict=True):
        new = tf.maximum(tf.reshape(new, [-1, 1]), 1)
        position += rest % new * stride
        rest //= new
        stride *= tf.reshape(old, [-1, 1])
    return take_positions(x, position)
