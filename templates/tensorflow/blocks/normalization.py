"""Normalisations. Those with weights have the features on the last axis."""

from __future__ import annotations

import tensorflow as tf

from codegen.templates.tensorflow.blocks.initializers import ones_init, zeros_init
from codegen.templates.tensorflow.blocks.padding import tensor_shape
from codegen.templates.tensorflow.blocks.parameters import Initializer


class Normalization(tf.Module):
    """What all norms share: x [..., dim] -> x / deviation * scale + bias"""

    def __init__(
        self,
        init: Initializer,
        dim: int,
        *,
        epsilon: float = 1e-5,
        scale: bool = True,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.dim = dim
        self.epsilon = epsilon
        self.scale = init.weight("scale", [dim], ones_init) if scale else 1.0
        self.bias = init.weight("bias", [dim], zeros_init) if bias else 0.0

    def _apply(self, centred: tf.Tensor, variance: tf.Tensor) -> tf.Tensor:
        return centred * tf.math.rsqrt(variance + self.epsilon) * self.scale + self.bias


class LayerNorm(Normalization):
    """Normalises the features of each position."""

    def __call__(self, x: tf.Tensor) -> tf.Tensor:
        # Sums, because the gradient of `tf.reduce_mean` is slower.
        centred = x - tf.reduce_sum(x, axis=-1, keepdims=True) / self.dim
        variance = tf.reduce_sum(centred * centred, axis=-1, keepdims=True) / self.dim
        return self._apply(centred, variance)


class RmsNorm(Normalization):
    """Scales the features of each position, and leaves their mean."""

    def __call__(self, x: tf.Tensor) -> tf.Tensor:
        mean_square = tf.reduce_sum(x * x, axis=-1, keepdims=True) / self.dim
        return self._apply(x, mean_square)


class GroupNorm(Normalization):
    """Normalises each group of features, over it and the `real` frames of `axes`."""

    def __call__(
        self,
        x: tf.Tensor,
        real: tf.Tensor | bool = True,
        *,
        groups: int,
        axes: list[int],
    ) -> tf.Tensor:
        x = tf.where(real, x, 0.0)
        weights = tf.where(real, tf.ones([*tensor_shape(x)[:-1], 1]), 0.0)
        count = tf.maximum(tf.reduce_sum(weights, axes, keepdims=True), 1.0)

        def group_mean(values: tf.Tensor) -> tf.Tensor:
            """For each feature, the mean of its group."""
            means = tf.reduce_sum(values, axes, keepdims=True) / count
            shape = tensor_shape(means)
            grouped = [*shape[:-1], groups, self.dim // groups]
            means = tf.reduce_mean(tf.reshape(means, grouped), axis=-1, keepdims=True)
            # No `tf.broadcast_to`: in a loop, XLA cannot compile its gradient.
            return tf.reshape(means + tf.zeros(grouped), shape)

        centred = x - group_mean(x)
        return self._apply(centred, group_mean(tf.square(centred * weights)))


class BatchNorm(Normalization):
    """Uses the statistics of the `real` frames in training, else their averages."""

    def __init__(
        self,
        init: Initializer,
        dim: int,
        *,
        momentum: float = 0.1,
        epsilon: float = 1e-5,
        scale: bool = True,
        bias: bool = True,
    ) -> None:
        super().__init__(init, dim, epsilon=epsilon, scale=scale, bias=bias)
        self.momentum = momentum
        self.is_frozen = not init.trainable
        self.mean = init.statistic("mean", [dim], zeros_init)
        self.variance = init.statistic("variance", [dim], ones_init)

    def __call__(
        self, x: tf.Tensor, real: tf.Tensor | bool, training: bool
    ) -> tf.Tensor:
        if not training or self.is_frozen:
            return self._apply(x - self.mean, self.variance)
        x = tf.where(real, x, 0.0)
        weights = tf.where(real, tf.ones_like(x[..., :1]), 0.0)
        count = tf.reduce_sum(weights)
        axes = list(range(x.shape.rank - 1))
        mean = tf.reduce_sum(x, axes) / tf.maximum(count, 1)  # [dim]
        centred = x - mean
        squares = weights * tf.square(centred)
        variance = tf.reduce_sum(squares, axes) / tf.maximum(count, 1)  # [dim]

        rate = self.momentum * tf.sign(count)  # a batch without frames changes nothing
        self.mean.assign_add(rate * (mean - self.mean))
        self.variance.assign_add(rate * (variance - self.variance))
        return self._apply(centred, variance)


def l2_normalize(x: tf.Tensor, axis: int = -1, epsilon: float = 1e-12) -> tf.Tensor:
    squares = tf.reduce_sum(x * x, axis, keepdims=True)
    # The bound comes before the root, whose slope at 0 is infinite.
    return x / tf.sqrt(tf.maximum(squares, epsilon**2))
