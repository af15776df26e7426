"""The check of what a user's function returns."""

from __future__ import annotations

import typing

import tensorflow as tf

from codegen.templates.tensorflow.blocks.padding import Size


def checked_result(
    function: str, value: typing.Any, dtype: tf.DType, shape: list[Size]
) -> tf.Tensor:
    """What `function` returned, if it has the dtype and shape that the spec declares."""
    sizes = [tf.get_static_value(size) for size in shape]
    known = [None if size is None else int(size) for size in sizes]
    problem = f"{function} must return {dtype.name} {known}, not"
    try:
        y = tf.convert_to_tensor(value)
    except (TypeError, ValueError):
        found = "None" if value is None else f"this {type(value).__name__}"
        raise ValueError(f"{problem} {found}") from None
    if y.dtype != dtype or not y.shape.is_compatible_with(known):
        found = "of unknown rank" if y.shape.rank is None else y.shape.as_list()
        raise ValueError(f"{problem} {y.dtype.name} {found}")
    y = tf.ensure_shape(y, known)
    expected = tf.cast(shape, tf.int32)
    fits = tf.reduce_all(tf.shape(y) == expected)  # for sizes that a graph leaves open
    report = [f"{function} must return the shape", expected, "not", tf.shape(y)]
    with tf.control_dependencies([tf.Assert(fits, report, summarize=len(shape))]):
        return tf.identity(y)
