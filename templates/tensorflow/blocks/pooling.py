"""Pooling along one axis. `lens` is None where that axis is static."""

from __future__ import annotations

import math

import tensorflow as tf

from codegen.templates.tensorflow.blocks.padding import tensor_shape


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
    lowest = tf.constant(-math.inf if x.dtype.is_floating else x.dtype.min, x.dtype)
    maximum = tf.reduce_max(tf.where(real, windows, lowest), axis + 1)
    return tf.where(tf.reduce_any(real, axis + 1), maximum, tf.zeros([], x.dtype))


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
    return tf.reduce_sum(tf.where(real, windows, 0), axis + 1) / tf.maximum(count, 1)


def pooling_windows(
    x: tf.Tensor,
    lens: tf.Tensor | None,
    size: int,
    stride: int,
    padding: tuple[int, int],
    axis: int,
) -> tuple[tf.Tensor, tf.Tensor]:
    """`x` with `axis` cut into [windows, size], and a mask of its real frames."""
    rank, length = x.shape.rank, tensor_shape(x)[axis]
    count = (length + sum(padding) - size) // stride + 1
    count = tf.maximum(count, 0) if tf.is_tensor(count) else max(count, 0)
    x = tf.pad(x, [padding if i == axis else (0, 0) for i in range(rank)])
    shape, before = tensor_shape(x), (slice(None),) * axis
    if stride == size:  # no slices, whose gradients are slow
        x, _ = tf.split(x, [count * size, -1], axis)
        windows = tf.reshape(x, [*shape[:axis], count, size, *shape[axis + 1 :]])
    else:  # slices, because the gradient of a gather fails on an empty batch
        slices = [slice(i, i + count * stride, stride) for i in range(size)]
        windows = tf.stack([x[(*before, s)] for s in slices], axis + 1)
    position = stride * tf.range(count)[:, None] + tf.range(size) - padding[0]
    position = position[(None,) * axis + (...,) + (None,) * (rank - axis - 1)]
    end = length if lens is None else tf.reshape(lens, [-1] + [1] * rank)
    return windows, (position >= 0) & (position < end)
