"""Cropping, padding and joining sequences."""

from __future__ import annotations

import tensorflow as tf

from codegen.templates.tensorflow.blocks.padding import Size, slice_axis, tensor_shape
from codegen.templates.tensorflow.blocks.selection import take_positions


def pad_axis(
    x: tf.Tensor, padding: tuple[int, int], value: float = 0, axis: int = 1
) -> tf.Tensor:
    """`x` with this many frames of `value` before and after `axis`."""
    paddings = [padding if i == axis else (0, 0) for i in range(x.shape.rank)]
    return tf.pad(x, paddings, constant_values=tf.cast(value, x.dtype))


def resize_axis(x: tf.Tensor, size: Size, axis: int = 1) -> tf.Tensor:
    """`x` with `axis` cropped to `size`, or filled up with zeros."""
    shape = tensor_shape(x)
    x = pad_axis(x, (0, tf.maximum(size - shape[axis], 0)), axis=axis)
    shape[axis] = size
    return tf.slice(x, [0] * len(shape), shape)


def final_frames(x: tf.Tensor, lens: tf.Tensor, count: int) -> tf.Tensor:
    """The last `count` frames of each sequence, or all of a shorter one."""
    frame = tf.range(tf.minimum(count, tensor_shape(x)[1]))
    return take_positions(x, tf.maximum(lens - count, 0)[:, None] + frame)


def every_nth_frame(x: tf.Tensor, step: int, axis: int = 1) -> tf.Tensor:
    # One spare frame: XLA gets the gradient of an empty strided slice wrong.
    x = pad_axis(x, (0, step), axis=axis)
    x = slice_axis(x, axis, slice(None, None, step))
    return slice_axis(x, axis, slice(-1))


def count_windows(length: Size, size: int, stride: int) -> Size:
    count = (length - size) // stride + 1
    return tf.maximum(count, 0) if tf.is_tensor(count) else max(count, 0)


def sliding_windows(
    x: tf.Tensor, size: int, stride: int = 1, axis: int = 1
) -> tf.Tensor:
    """`x` with `axis` cut into [windows, size]."""
    shape = tensor_shape(x)
    before = shape[:axis]
    after = shape[axis + 1 :]
    count = count_windows(shape[axis], size, stride)
    # A window is some neighbouring blocks of `stride` frames. A slice for each of its
    # frames would need a gradient as large as `x` for each.
    span = -(-size // stride)
    x = resize_axis(x, (count + span) * stride, axis)
    blocks = tf.reshape(x, [*before, count + span, stride, *after])
    parts = [tf.split(blocks, [i, count, span - i], axis)[1] for i in range(span)]
    return resize_axis(tf.concat(parts, axis + 1), size, axis + 1)


def join_sequences(parts: list[tf.Tensor], lens: list[tf.Tensor | None]) -> tf.Tensor:
    """Each row's sequences, one after the other. A part without `lens` is all real."""
    x = tf.concat(parts, axis=1)
    frame = tf.range(tensor_shape(x)[1])
    position = frame  # where each frame of the result is in `x`
    end = 0
    for part, part_lens in zip(parts[:-1], lens[:-1], strict=True):
        size = tensor_shape(part)[1]
        length = size if part_lens is None else part_lens[:, None]
        end += length
        position += tf.where(frame >= end, size - length, 0)  # skips the padding
    return take_positions(x, position)
