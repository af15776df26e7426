"""Pooling along one axis. `lens` is None where that axis is static."""

from __future__ import annotations

import math

import tensorflow as tf

from codegen.templates.tensorflow.blocks.padding import tensor_shape
from codegen.templates.tensorflow.blocks.slicing import count_windows, sliding_windows


def max_pool(
    x: tf.Tensor,
    lens: tf.Tensor | None,
    *,
    size: int,
    stride: int | None = None,
    padding: tuple[int, int] = (0, 0),
    axis: int = 1,
) -> tf.Tensor:
    """The maximum of the real frames in each window, or zero if it has none."""
    windows, real = pooling_windows(x, lens, size, stride or size, padding, axis)
    maximum = tf.reduce_max(tf.where(real, windows, -math.inf), axis + 1)
    return tf.where(tf.reduce_any(real, axis + 1), maximum, 0.0)


def average_pool(
    x: tf.Tensor,
    lens: tf.Tensor | None,
    *,
    size: int,
    stride: int | None = None,
    padding: tuple[int, int] = (0, 0),
    axis: int = 1,
) -> tf.Tensor:
    """The mean of the real frames in each window, or zero if it has none."""
    windows, real = pooling_windows(x, lens, size, stride or size, padding, axis)
    count = tf.reduce_sum(tf.cast(real, x.dtype), axis + 1)
    total = tf.reduce_sum(tf.where(real, windows, 0), axis + 1)
    return total / tf.maximum(count, 1)


def pooling_windows(
    x: tf.Tensor,
    lens: tf.Tensor | None,
    size: int,
    stride: int,
    padding: tuple[int, int],
    axis: int,
) -> tuple[tf.Tensor, tf.Tensor]:
    """`x` with `axis` cut into [windows, size], and a mask of its real frames."""
    rank = x.shape.rank
    length = tensor_shape(x)[axis]
    count = count_windows(length + sum(padding), size, stride)
    x = tf.pad(x, [padding if i == axis else (0, 0) for i in range(rank)])
    if stride == size:  # without slices, whose gradients are slow
        shape = tensor_shape(x)
        x, _ = tf.split(x, [count * size, -1], axis)
        windows = tf.reshape(x, [*shape[:axis], count, size, *shape[axis + 1 :]])
    else:
        windows = sliding_windows(x, size, stride, axis)

    # Where each element of each window stood before the padding was added.
    position = stride * tf.range(count)[:, None] + tf.range(size) - padding[0]
    position = position[(None,) * axis + (...,) + (None,) * (rank - axis - 1)]
    end = length if lens is None else tf.reshape(lens, [-1] + [1] * rank)
    return windows, (position >= 0) & (position < end)
