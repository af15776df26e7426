"""Normalisations. Those with weights have the features on the last axis."""

from __future__ import annotations

import typing

import tensorflow as tf

from codegen.templates.tensorflow.blocks.initializers import ones_init, zeros_init
from codegen.templates.tensorflow.blocks.padding import tensor_shape
from codegen.templates.tensorflow.blocks.parameters import Initializer


class Normalization(tf.Module):
    def __init__(
        self,
        init: Initializer,
        dim: int,
        epsilon: float = 1e-5,
        scale: bool = True,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.epsilon = epsilon
        self.scale = init.weight("scale", [dim], ones_init) if scale else 1.0
        self.bias = init.weight("bias", [dim], zeros_init) if bias else 0.0

    def _apply(self, centred: tf.Tensor, variance: tf.Tensor) -> tf.Tensor:
        return centred * tf.math.rsqrt(variance + self.epsilon) * self.scale + self.bias


class LayerNorm(Normalization):
    def __call__(self, x: tf.Tensor) -> tf.Tensor:
        x = x - tf.reduce_sum(x, -1, True) / x.shape[-1]  # a mean's gradient is slower
        return self._apply(x, tf.reduce_sum(x * x, -1, True) / x.shape[-1])


class RmsNorm(Normalization):
    def __call__(self, x: tf.Tensor) -> tf.Tensor:
        return self._apply(x, tf.reduce_sum(x * x, -1, True) / x.shape[-1])


class GroupNorm(Normalization):
    """Normalises each group of features, over it and the `real` frames of `axes`."""

    def __call__(
        self, x: tf.Tensor, real: tf.Tensor = True, *, groups: int, axes: list[int]
    ) -> tf.Tensor:
        x = tf.where(real, x, 0.0)
        *outer, dim = tensor_shape(x)
        real = tf.where(real, tf.ones([*outer, 1]), 0.0)
        count = tf.maximum(tf.reduce_sum(real, axes, keepdims=True), 1.0)

        def group_mean(values: tf.Tensor) -> tf.Tensor:
            means = tf.reduce_sum(values, axes, keepdims=True) / count
            grouped = [*tensor_shape(means)[:-1], groups, dim // groups]
            group_means = tf.reduce_mean(tf.reshape(means, grouped), -1, keepdims=True)
            # No `tf.broadcast_to`: in a loop, XLA cannot compile its gradient.
            return tf.reshape(group_means + tf.zeros(grouped), tensor_shape(means))

        x -= group_mean(x)
        return self._apply(x, group_mean(tf.square(x * real)))


class BatchNorm(Normalization):
    """Uses the statistics of the `real` frames in training, else their averages."""

    def __init__(
        self, init: Initializer, dim: int, momentum: float = 0.1, **options: typing.Any
    ) -> None:
        super().__init__(init, dim, **options)
        self.momentum, self.is_frozen = momentum, not init.trainable
        # Each replica updates its own copy, and a checkpoint holds their mean.
        local = {"synchronization": tf.VariableSynchronization.ON_READ}
        local |= {"aggregation": tf.VariableAggregation.MEAN, "trainable": False}
        self.mean = init.weight("mean", [dim], zeros_init, **local)
        self.variance = init.weight("variance", [dim], ones_init, **local)

    def __call__(self, x: tf.Tensor, real: tf.Tensor, training: bool) -> tf.Tensor:
        if not training or self.is_frozen:
            return self._apply(x - self.mean, self.variance)
        x, axes = tf.where(real, x, 0.0), list(range(x.shape.rank - 1))
        real = tf.where(real, tf.ones_like(x[..., :1]), 0.0)
        count = tf.maximum(tf.reduce_sum(real), 1)
        mean = tf.reduce_sum(x, axes) / count
        variance = tf.reduce_sum(real * tf.square(x - mean), axes) / count
        rate = self.momentum * tf.sign(tf.reduce_sum(real))
        self.mean.assign_add(rate * (mean - self.mean))
        self.variance.assign_add(rate * (variance - self.variance))
        return self._apply(x - mean, variance)


def l2_normalize(x: tf.Tensor, axis: int = -1, epsilon: float = 1e-12) -> tf.Tensor:
    # The bound comes before the root, whose slope at 0 is infinite.
    return x / tf.sqrt(tf.maximum(tf.reduce_sum(x * x, axis, True), epsilon**2))
