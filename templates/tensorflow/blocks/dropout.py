"""Dropout from a random stream of its own."""

from __future__ import annotations

import tensorflow as tf

from codegen.templates.tensorflow.blocks.padding import Size


class Dropout(tf.Module):
    """In training, zeroes a share `rate` of the values and scales up the others."""

    def __init__(self, stream: tf.random.Generator, rate: float) -> None:
        super().__init__()
        self.stream = stream
        self.rate = rate
        # Of the 2**32 possible draws, those below this are dropped.
        self.threshold = 2**31 + int((rate - 0.5) * 2**32)

    def __call__(
        self, x: tf.Tensor, training: bool, shape: list[Size] | None = None
    ) -> tf.Tensor:
        """`shape` is that of the mask, with a 1 for each axis that shares it."""
        if not training or self.rate == 0:
            return x
        return self.drop(x, self.draw(shape or tf.shape(x)))

    def draw(self, shape: list[Size]) -> tf.Tensor:
        return self.stream.uniform_full_int(shape, tf.uint32)

    def at_rate(self, rate: float) -> Dropout:
        """Another dropout, which draws from the same stream."""
        return Dropout(self.stream, rate)

    def drop(self, x: tf.Tensor, bits: tf.Tensor) -> tf.Tensor:
        # A GPU compares int32 on the host. The flipped top bit gives uint32 that order.
        is_kept = tf.bitwise.bitwise_xor(bits, 2**31) >= self.threshold
        scale = tf.cast(is_kept, x.dtype) / (1 - self.rate)
        return tf.math.multiply_no_nan(x, scale)


def random_fractions(stream: tf.random.Generator, shape: list[Size]) -> tf.Tensor:
    """Uniform in [0, 1). From whole numbers, since only those are the same under XLA."""
    return tf.cast(stream.uniform(shape, 0, 2**24, tf.int32), tf.float32) / 2**24
