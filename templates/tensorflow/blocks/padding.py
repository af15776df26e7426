"""Masks and shapes of padded batches. The batch is always axis 0."""

from __future__ import annotations

import math
import typing

import tensorflow as tf


def tensor_shape(x: tf.Tensor) -> list:
    """The size of each axis: a number where it is known, else a scalar tensor."""
    sizes = tf.unstack(tf.shape(x), len(x.shape))  # far quicker to trace than indexing
    return [sizes[i] if n is None else n for i, n in enumerate(x.shape)]


def padding_mask(x: tf.Tensor, lens: tf.Tensor, axis: int = 1) -> tf.Tensor:
    """True on the real frames of `x`, in a shape that broadcasts against it."""
    shape = [n if i in (0, axis) else 1 for i, n in enumerate(tensor_shape(x))]
    return tf.reshape(tf.range(shape[axis]) < tf.expand_dims(lens, 1), shape)


def zero_padding(x: tf.Tensor, lens: tf.Tensor, axis: int = 1) -> tf.Tensor:
    return tf.where(padding_mask(x, lens, axis), x, tf.zeros([], x.dtype))


def fill_padding(
    x: tf.Tensor, lens: tf.Tensor, value: float, axis: int = 1
) -> tf.Tensor:
    return tf.where(padding_mask(x, lens, axis), x, tf.cast(value, x.dtype))


def select_rows(cond: tf.Tensor, then: tf.Tensor, otherwise: tf.Tensor) -> tf.Tensor:
    """The rows of `then` where `cond` [batch] holds. `tf.where` takes at most 8 axes."""
    return tf.raw_ops.Select(condition=cond, x=then, y=otherwise)


def batch_major(steps: tf.Tensor) -> tf.Tensor:
    """[time + 1, batch, features] -> [batch, time, features]"""
    steps, _ = tf.split(steps, [-1, 1])  # the gradient of `[:-1]` is far slower
    return tf.transpose(steps, [1, 0, 2])


def per_sequence(
    function: typing.Callable, x: tf.Tensor, lens: tf.Tensor, rank: int
) -> tf.Tensor:
    """`function(x, lens)`, with all but the last `rank` axes folded into the batch."""
    shape = tensor_shape(x)
    outer, inner = shape[:-rank], shape[-rank:]
    lens = tf.reshape(tf.tile(lens[:, None], [1, math.prod(outer[1:])]), [-1])
    y = function(tf.reshape(x, [math.prod(outer), *inner]), lens)
    return tf.reshape(y, outer + tensor_shape(y)[1:])
