"""What takes the place of TensorFlow's block under `--precision bfloat16`."""

from __future__ import annotations

import typing

import tensorflow as tf


def product(
    x: tf.Tensor,
    y: tf.Tensor,
    kernel: typing.Callable = tf.matmul,
    **options: typing.Any,
) -> tf.Tensor:
    """In bfloat16. The weights, and all else that the model computes, are float32."""
    result = kernel(tf.cast(x, tf.bfloat16), tf.cast(y, tf.bfloat16), **options)
    return tf.cast(result, tf.float32)
