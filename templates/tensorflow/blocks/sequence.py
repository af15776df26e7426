"""Operations along a dynamic axis that must not see its padding."""

from __future__ import annotations

import math
import typing

import tensorflow as tf

from codegen.templates.tensorflow.blocks.padding import (
    padding_mask,
    tensor_shape,
)


def last_frame(x: tf.Tensor, lens: tf.Tensor, axis: int = 1) -> tf.Tensor:
    """The last real frame of each sequence, or zero for an empty one."""
    # A mask, because the gradient of a gather fails on an empty batch.
    is_last = padding_mask(x, lens, axis) & ~padding_mask(x, lens - 1, axis)
    reduce = tf.reduce_any if x.dtype == tf.bool else tf.reduce_sum
    return reduce(tf.where(is_last, x, tf.zeros([], x.dtype)), axis)


def along_axis(function: typing.Callable, x: tf.Tensor, axis: int) -> tf.Tensor:
    """Applies a function of the last axis to another.

    In a loop, XLA cannot compile the gradient of a softmax that is given an `axis`.
    And oneDNN's softmax takes at most 5 axes.
    """
    order = list(range(x.shape.rank))
    order[axis], order[-1] = order[-1], order[axis]
    x = tf.transpose(x, order)
    shape = tensor_shape(x)
    y = function(tf.reshape(x, [-1, shape[-1]]))
    return tf.transpose(tf.reshape(y, shape), order)


def masked_softmax(x: tf.Tensor, lens: tf.Tensor, axis: int) -> tf.Tensor:
    """Softmax over the real frames; zero in the padding, and if all are -inf."""
    x, has_mass = softmax_scores(x, lens, axis)
    y = along_axis(tf.nn.softmax, x, axis)
    return tf.where(padding_mask(x, lens, axis) & has_mass, y, 0.0)


def masked_log_softmax(x: tf.Tensor, lens: tf.Tensor, axis: int) -> tf.Tensor:
    """Log-softmax over the real frames, or -inf if all are; zero in the padding."""
    x, has_mass = softmax_scores(x, lens, axis)
    y = along_axis(tf.nn.log_softmax, x, axis)
    real = padding_mask(x, lens, axis)
    return tf.where(real & has_mass, y, tf.where(real, -math.inf, 0.0))


def softmax_scores(
    x: tf.Tensor, lens: tf.Tensor, axis: int
) -> tuple[tf.Tensor, tf.Tensor]:
    """`x` with -inf in its padding, and which sequences hold anything but -inf.

    The others become zeros, since their softmax and its gradient would be NaN.
    """
    real = padding_mask(x, lens, axis)
    has_mass = tf.reduce_any(real & tf.not_equal(x, -math.inf), axis, keepdims=True)
    filling = tf.where(has_mass, -math.inf, 0.0)
    return tf.where(real & has_mass, x, filling), has_mass
