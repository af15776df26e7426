"""Random values in training."""

from __future__ import annotations

import math

import tensorflow as tf

from codegen.templates.tensorflow.blocks.dropout import random_fractions
from codegen.templates.tensorflow.blocks.padding import Size


class RandomUniform(tf.Module):
    """shape -> uniform values in training, and else their mean"""

    def __init__(
        self, stream: tf.random.Generator, min: float = 0.0, max: float = 1.0
    ) -> None:
        super().__init__()
        self.stream = stream
        self.min = min
        self.max = max

    def __call__(self, shape: list[Size], training: bool) -> tf.Tensor:
        fractions = (
            random_fractions(self.stream, shape) if training else tf.fill(shape, 0.5)
        )
        return self.min + (self.max - self.min) * fractions


class RandomNormal(tf.Module):
    """shape -> normal values in training, and else their mean"""

    def __init__(
        self, stream: tf.random.Generator, mean: float = 0.0, stddev: float = 1.0
    ) -> None:
        super().__init__()
        self.stream = stream
        self.mean = mean
        self.stddev = stddev

    def __call__(self, shape: list[Size], training: bool) -> tf.Tensor:
        if not training:
            return tf.fill(shape, self.mean)
        # The method of Box and Muller, which gives the same numbers under XLA.
        radius = tf.sqrt(-2 * tf.math.log(1 - random_fractions(self.stream, shape)))
        angle = 2 * math.pi * random_fractions(self.stream, shape)
        return self.mean + self.stddev * radius * tf.cos(angle)


class Coin(tf.Module):
    """() -> a bool, which in training is true with the probability `rate`"""

    def __init__(self, stream: tf.random.Generator, rate: float) -> None:
        super().__init__()
        self.stream = stream
        self.rate = rate

    def __call__(self, training: bool) -> tf.Tensor:
        if not training:
            return tf.constant(False)
        return random_fractions(self.stream, []) < self.rate
