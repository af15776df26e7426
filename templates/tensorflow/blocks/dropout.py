"""Dropout from a random stream of its own."""

from __future__ import annotations

import tensorflow as tf

from codegen.templates.tensorflow.blocks.padding import tensor_shape


class Dropout(tf.Module):
    """In training, zeroes a share `rate` of the values and scales up the others."""

    def __init__(self, stream: tf.random.Generator, rate: float) -> None:
        super().__init__()
        self.stream, self.rate = stream, rate

    def __call__(self, x: tf.Tensor, training: bool, shape: tuple = ()) -> tf.Tensor:
        if not training or self.rate == 0:
            return x
        kept = self.stream.uniform(shape or tensor_shape(x)) >= self.rate
        return x * (tf.cast(kept, x.dtype) / (1 - self.rate))
