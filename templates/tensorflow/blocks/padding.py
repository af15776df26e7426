"""Masks and shapes of padded batches. The batch is always axis 0."""

from __future__ import annotations

import math
import typing

import tensorflow as tf

# A number where it is known while a graph is traced, and else a tensor.
Size: typing.TypeAlias = int | tf.Tensor


def tensor_shape(x: tf.Tensor) -> list[Size]:
    sizes = tf.unstack(tf.shape(x), len(x.shape))  # far quicker to trace than indexing
    return [sizes[i] if known is None else known for i, known in enumerate(x.shape)]


def padding_mask(x: tf.Tensor, lens: tf.Tensor, axis: int = 1) -> tf.Tensor:
    """True on the real frames of `x`, in a shape that broadcasts against it."""
    shape = [size if i in (0, axis) else 1 for i, size in enumerate(tensor_shape(x))]
    is_real = tf.range(shape[axis]) < tf.expand_dims(lens, 1)  # [batch, frames]
    return tf.reshape(is_real, shape)


def zero_padding(x: tf.Tensor, lens: tf.Tensor, axis: int = 1) -> tf.Tensor:
    return tf.where(padding_mask(x, lens, axis), x, tf.zeros([], x.dtype))


def fill_padding(
    x: tf.Tensor, lens: tf.Tensor, value: float, axis: int = 1
) -> tf.Tensor:
    return tf.where(padding_mask(x, lens, axis), x, tf.cast(value, x.dtype))


def select_rows(cond: tf.Tensor, then: tf.Tensor, otherwise: tf.Tensor) -> tf.Tensor:
    """The rows of `then` where `cond` [batch] holds, for tensors of any rank."""
    return tf.raw_ops.Select(condition=cond, x=then, y=otherwise)


def slice_axis(x: tf.Tensor, axis: int, part: slice) -> tf.Tensor:
    return x[(slice(None),) * axis + (part,)]


def per_sequence(
    function: typing.Callable, x: tf.Tensor, lens: tf.Tensor, rank: int
) -> tf.Tensor:
    """`function(x, lens)`, with all but the last `rank` axes folded into the batch."""
    shape = tensor_shape(x)
    outer = shape[:-rank]
    inner = shape[-rank:]
    sequences_per_row = math.prod(outer[1:])
    lens = tf.reshape(tf.tile(lens[:, None], [1, sequences_per_row]), [-1])
    y = function(tf.reshape(x, [math.prod(outer), *inner]), lens)
    return tf.reshape(y, outer + tensor_shape(y)[1:])
