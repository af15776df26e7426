"""Vectors that stand for positions."""

from __future__ import annotations

import tensorflow as tf

from codegen.templates.tensorflow.blocks.initializers import (
    WeightInit,
    glorot_uniform_init,
)
from codegen.templates.tensorflow.blocks.padding import Size
from codegen.templates.tensorflow.blocks.parameters import Initializer
from codegen.templates.tensorflow.blocks.state import State


def sinusoids(positions: tf.Tensor, size: int, base: float = 10000.0) -> tf.Tensor:
    """positions [...] -> [..., size]: sine, cosine, sine, ... of falling frequency"""
    rates = [base ** (-2 * (i // 2) / size) for i in range(size)]
    angles = tf.cast(positions, tf.float32)[..., None] * rates
    return tf.where(tf.range(size) % 2 == 0, tf.sin(angles), tf.cos(angles))


def concatenated_sinusoids(
    positions: tf.Tensor, size: int, base: float = 10000.0
) -> tf.Tensor:
    """positions [...] -> [..., size]: sines, cosines, and a zero if the size is odd"""
    half = size // 2
    rates = [base ** (-i / max(half - 1, 1)) for i in range(half)]
    positions = tf.cast(positions, tf.float32)[..., None]
    angles = positions * rates  # [..., half]
    parts = [tf.sin(angles), tf.cos(angles)]
    if size % 2:
        parts.append(tf.zeros_like(positions))
    return tf.concat(parts, axis=-1)


class PositionalEmbedding(tf.Module):
    """positions [...] -> their rows of weight [..., out]; past its end, the last row"""

    def __init__(
        self,
        init: Initializer,
        max_length: int,
        out_dim: int,
        *,
        weight_init: WeightInit = glorot_uniform_init,
    ) -> None:
        super().__init__()
        self.weight = init.weight("weight", [max_length, out_dim], weight_init)

    def __call__(self, positions: tf.Tensor) -> tf.Tensor:
        return tf.gather(self.weight, tf.minimum(positions, self.weight.shape[0] - 1))


class StepCounter:
    """Counts the steps of a loop in which a layer has run, for each row."""

    @staticmethod
    def start(state: State, shape: list[Size]) -> None:
        state["position"] = tf.zeros(shape, tf.int32)

    @staticmethod
    def step(state: State) -> tf.Tensor:
        position = state.prev("position")
        state["position"] = position + 1
        return position
