"""Dropout from a random stream of its own."""

from __future__ import annotations

import tensorflow as tf

from codegen.templates.tensorflow.blocks.padding import tensor_shape


class Dropout(tf.Module):
    """In training, zeroes a share `rate` of the values and scales up the others."""

    def __init__(self, stream: tf.random.Generator, rate: float) -> None:
        super().__init__()
        self.stream, self.rate = stream, rate

    def __call__(
        self, x: tf.Tensor, training: bool, noise_shape: list | None = None
    ) -> tf.Tensor:
        if not training or self.rate == 0:
            return x
        noise = self.stream.uniform(noise_shape or tensor_shape(x))
        return x * (tf.cast(noise >= self.rate, x.dtype) / (1 - self.rate))
