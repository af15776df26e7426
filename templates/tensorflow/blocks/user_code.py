"""The check of what a user's function returns."""

from __future__ import annotations

import typing

import tensorflow as tf

from codegen.templates.tensorflow.blocks.inputs import checked_input
from codegen.templates.tensorflow.blocks.padding import tensor_shape


def checked_result(
    function: str, value: typing.Any, dtype: tf.DType, shape: list
) -> tf.Tensor:
    """What `function` returned, if it has the dtype and shape that the spec declares."""
    y = tf.convert_to_tensor(value)
    known = [None if tf.is_tensor(size) else size for size in shape]
    if y.dtype != dtype or not y.shape.is_compatible_with(known):
        found = f"{y.dtype.name} {y.shape}"
        raise ValueError(f"{function} must return {dtype.name} {known}, not {found}")
    y = tf.ensure_shape(y, known)
    problem = f"{function} must keep the batch size and the padded size of each dim"
    for size, expected in zip(tensor_shape(y), shape, strict=True):
        y = checked_input(y, size == expected, problem)
    return y
