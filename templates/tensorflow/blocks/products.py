"""The products that a lower precision makes faster."""

from __future__ import annotations

import typing

import tensorflow as tf


def product(
    x: tf.Tensor,
    y: tf.Tensor,
    kernel: typing.Callable = tf.matmul,
    **options: typing.Any,
) -> tf.Tensor:
    """`--precision` changes only this function."""
    return kernel(x, y, **options)
