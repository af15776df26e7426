"""Merging and splitting axes."""

from __future__ import annotations

import math

import tensorflow as tf

from codegen.templates.tensorflow.blocks.padding import Size, tensor_shape
from codegen.templates.tensorflow.blocks.slicing import pad_axis


def merge_axes(x: tf.Tensor, axis: int, count: int = 2) -> tf.Tensor:
    """`x` with one axis in place of the `count` that start at `axis`."""
    shape = tensor_shape(x)
    shape[axis : axis + count] = [math.prod(shape[axis : axis + count])]
    return tf.reshape(x, shape)


def split_axis(x: tf.Tensor, axis: int, sizes: list[Size]) -> tf.Tensor:
    """`x` with axes of these sizes in place of `axis`."""
    shape = tensor_shape(x)
    return tf.reshape(x, [*shape[:axis], *sizes, *shape[axis + 1 :]])


def split_frames(x: tf.Tensor, axis: int, sizes: list[int]) -> tf.Tensor:
    """`x` with `axis` cut into [chunks, *sizes]. Zeros fill up the last chunk."""
    length = tensor_shape(x)[axis]
    chunk = math.prod(sizes)
    x = pad_axis(x, (0, -length % chunk), axis=axis)
    return split_axis(x, axis, [(length + chunk - 1) // chunk, *sizes])
