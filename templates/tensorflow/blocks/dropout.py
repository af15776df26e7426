"""Dropout from a random stream of its own."""

from __future__ import annotations

import tensorflow as tf


class Dropout(tf.Module):
    """In training, zeroes a share `rate` of the values and scales up the others."""

    def __init__(self, stream: tf.random.Generator, rate: float) -> None:
        super().__init__()
        self.stream, self.rate, self.cut = stream, rate, int((rate - 0.5) * 2**32)

    def __call__(self, x: tf.Tensor, training: bool, shape: tuple = ()) -> tf.Tensor:
        if not training or self.rate == 0:
            return x
        bits = self.stream.uniform_full_int(shape or tf.shape(x), tf.int32)
        return x * (tf.cast(bits >= self.cut, x.dtype) / (1 - self.rate))


def random_fractions(stream: tf.random.Generator, shape: list) -> tf.Tensor:
    """Uniform in [0, 1). From whole numbers, since only those are the same under XLA."""
    return tf.cast(stream.uniform(shape, 0, 2**24, tf.int32), tf.float32) / 2**24
