"""Functions of single values that TensorFlow lacks, or has in a slow form."""

from __future__ import annotations

import tensorflow as tf

from codegen.templates.tensorflow.blocks.initializers import WeightInit
from codegen.templates.tensorflow.blocks.parameters import Initializer


class PRelu(tf.Module):
    """x [..., dim] -> x if it is positive, else weight * x"""

    def __init__(self, init: Initializer, dim: int, weight_init: WeightInit) -> None:
        super().__init__()
        self.weight = init.weight("weight", [dim], weight_init)

    def __call__(self, x: tf.Tensor) -> tf.Tensor:
        return tf.where(x > 0, x, self.weight * x)


def silu(x: tf.Tensor) -> tf.Tensor:
    return x * tf.sigmoid(x)  # the gradient of `tf.nn.silu` takes the sigmoid again


def gelu_tanh(x: tf.Tensor) -> tf.Tensor:
    return tf.nn.gelu(x, approximate=True)


def saturate_cast(x: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    """`x` as integers, with the nearest that they have for a value past their ends.

    `tf.saturate_cast` misses the highest, and XLA cannot take a size from its result.
    """
    highest = tf.constant(dtype.max, dtype)
    y = tf.cast(tf.maximum(x, tf.constant(dtype.min, x.dtype)), dtype)
    return tf.where(x >= tf.cast(highest, x.dtype), highest, y)


def log_add_exp(a: tf.Tensor, b: tf.Tensor) -> tf.Tensor:
    """log(exp(a) + exp(b)), with a finite gradient even where both are -inf."""
    larger = tf.stop_gradient(tf.maximum(a, b))
    is_finite = tf.math.is_finite(larger)
    a = tf.where(is_finite, a - larger, 0.0)
    b = tf.where(is_finite, b - larger, 0.0)
    return larger + tf.math.log(tf.exp(a) + tf.exp(b))
