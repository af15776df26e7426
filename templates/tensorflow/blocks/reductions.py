"""Reductions of real frames. `lens` has the lengths of each axis that is reduced."""

from __future__ import annotations

import math

import tensorflow as tf

from codegen.templates.tensorflow.blocks.padding import fill_padding, padding_mask
from codegen.templates.tensorflow.blocks.slicing import pad_axis


def lowest_value(dtype: tf.DType) -> tf.Tensor:
    return tf.constant(-math.inf if dtype.is_floating else dtype.min, dtype)


def highest_value(dtype: tf.DType) -> tf.Tensor:
    return tf.constant(math.inf if dtype.is_floating else dtype.max, dtype)


def joint_padding_mask(x: tf.Tensor, lens: dict[int, tf.Tensor]) -> tf.Tensor:
    """True where `x` is within the lengths of all these axes."""
    mask, *others = (padding_mask(x, n, axis) for axis, n in lens.items())
    for other in others:
        mask &= other
    return mask


def mean_of_frames(x: tf.Tensor, lens: dict[int, tf.Tensor]) -> tf.Tensor:
    """The mean of the real frames, or zero if there are none."""
    real = joint_padding_mask(x, lens)
    axes = list(lens)
    count = tf.reduce_sum(tf.cast(real, x.dtype), axes)
    return tf.reduce_sum(tf.where(real, x, 0.0), axes) / tf.maximum(count, 1.0)


def max_of_frames(x: tf.Tensor, lens: dict[int, tf.Tensor]) -> tf.Tensor:
    """The maximum of the real frames, or zero if there are none."""
    real = joint_padding_mask(x, lens)
    axes = list(lens)
    y = tf.reduce_max(tf.where(real, x, lowest_value(x.dtype)), axes)
    return tf.where(tf.reduce_any(real, axes), y, tf.zeros([], x.dtype))


def min_of_frames(x: tf.Tensor, lens: dict[int, tf.Tensor]) -> tf.Tensor:
    """The minimum of the real frames, or zero if there are none."""
    real = joint_padding_mask(x, lens)
    axes = list(lens)
    y = tf.reduce_min(tf.where(real, x, highest_value(x.dtype)), axes)
    return tf.where(tf.reduce_any(real, axes), y, tf.zeros([], x.dtype))


def log_sum_exp(x: tf.Tensor, axis: int | list[int]) -> tf.Tensor:
    """log(sum(exp(x))). Where that is not finite, its gradient is zero and not NaN."""
    peak = tf.stop_gradient(tf.reduce_max(x, axis, keepdims=True))
    shifted = tf.where(tf.math.is_finite(peak), x - peak, 0.0)
    return tf.squeeze(peak, axis) + tf.math.log(tf.reduce_sum(tf.exp(shifted), axis))


def logsumexp_of_frames(x: tf.Tensor, lens: dict[int, tf.Tensor]) -> tf.Tensor:
    """log(sum(exp(x))) of the real frames, or zero if there are none."""
    real = joint_padding_mask(x, lens)
    axes = list(lens)
    y = log_sum_exp(tf.where(real, x, -math.inf), axes)
    return tf.where(tf.reduce_any(real, axes), y, 0.0)


def argmax_of_frames(x: tf.Tensor, lens: tf.Tensor, axis: int = 1) -> tf.Tensor:
    """The position of the first largest real frame, or zero if there is none."""
    x = pad_axis(x, (0, 1), axis=axis)  # the kernel takes no empty axis
    x = fill_padding(x, lens, lowest_value(x.dtype), axis)
    return tf.argmax(x, axis, output_type=tf.int32)


def argmin_of_frames(x: tf.Tensor, lens: tf.Tensor, axis: int = 1) -> tf.Tensor:
    """The position of the first smallest real frame, or zero if there is none."""
    x = pad_axis(x, (0, 1), axis=axis)  # the kernel takes no empty axis
    x = fill_padding(x, lens, highest_value(x.dtype), axis)
    return tf.argmin(x, axis, output_type=tf.int32)
