"""Self-attention whose scores depend on the distance between query and key."""

from __future__ import annotations

import typing

import tensorflow as tf

from codegen.templates.tensorflow.blocks.attention import MultiHeadAttention
from codegen.templates.tensorflow.blocks.initializers import (
    glorot_uniform_init,
    zeros_init,
)
from codegen.templates.tensorflow.blocks.padding import tensor_shape
from codegen.templates.tensorflow.blocks.parameters import Initializer
from codegen.templates.tensorflow.blocks.positions import sinusoids


class RelativeSelfAttention(MultiHeadAttention):
    """Self-attention with the relative positions of Dai et al. 2019."""

    def __init__(self, init: Initializer, *dims: int, **options: typing.Any) -> None:
        super().__init__(init, *dims, **options)
        sizes, shape = self.query.weight.shape, [self.heads, self.head_dim]
        self.position = self.linear(init / "position", *sizes, bias=False)
        self.content_bias = init.weight("content_bias", shape, zeros_init)
        self.position_bias = init.weight("position_bias", shape, zeros_init)

    def _scores(self, query: tf.Tensor, key: tf.Tensor) -> tf.Tensor:
        (*outer, n, size), m = tensor_shape(query), tensor_shape(key)[-2]
        biases = [self.content_bias, self.position_bias]
        u, v = tf.unstack(tf.reshape(biases, [2, self.kv_heads, -1, 1, size]))
        table = sinusoids(tf.range(m, -n - 1, -1), self.position.weight.shape[0])
        by_distance = super()._scores(query + v, self._split(self.position(table)))
        # Rows that are one shorter shift each query's distances to their keys.
        flat = tf.reshape(by_distance, [*outer, n * (m + n + 1)])
        shifted = tf.reshape(tf.split(flat, [n, -1], -1)[1], [*outer, n, m + n])
        by_key, _ = tf.split(shifted, [m, n], -1)  # a slice's gradient is far slower
        return super()._scores(query + u, key) + by_key


class ClippedSelfAttention(MultiHeadAttention):
    """Self-attention with the clipped relative positions of Shaw et al. 2018."""

    def __init__(
        self,
        init: Initializer,
        *dims: int,
        max_distance: int = 16,
        **options: typing.Any,
    ) -> None:
        super().__init__(init, *dims, **options)
        self.max_distance, shape = max_distance, [2 * max_distance + 1, self.head_dim]
        weight_init = options.get("weight_init", glorot_uniform_init)
        self.position = init.weight("position.weight", shape, weight_init)

    def _scores(self, query: tf.Tensor, key: tf.Tensor) -> tf.Tensor:
        # In a step the query is the last frame, so positions count from the end.
        i, j = (tf.range(-tensor_shape(x)[-2], 0) for x in (query, key))
        limit = self.max_distance
        rows = tf.clip_by_value(j - i[:, None], -limit, limit) + limit
        table = tf.gather(self.position * self.head_dim**-0.5, rows)
        return super()._scores(query, key) + tf.einsum("...qd,qkd->...qk", query, table)


class RotarySelfAttention(MultiHeadAttention):
    """Self-attention with the rotary positions of Su et al. 2021."""

    def __init__(
        self,
        init: Initializer,
        *dims: int,
        rotary_base: float = 10000.0,
        **options: typing.Any,
    ) -> None:
        super().__init__(init, *dims, **options)
        size = self.head_dim
        self.rates = tf.constant(
            [rotary_base ** (-i / size) for i in range(0, size, 2)]
        )

    def _project(self, x: tf.Tensor, first: tf.Tensor | int = 0) -> list:
        """`first` is the position of the first frame: a number, or [..., 1, 1]."""
        positions = tf.cast(first + tf.range(tf.shape(x)[-2])[:, None], x.dtype)
        angles = (positions * self.rates)[..., None, None, :, :]
        cos, sin = tf.cos(angles), tf.sin(angles)

        def rotate(heads: tf.Tensor) -> tf.Tensor:
            a, b = tf.split(heads, 2, axis=-1)
            return tf.concat([a * cos - b * sin, a * sin + b * cos], axis=-1)

        query, key, value = super()._project(x)
        return [rotate(query), rotate(key), value]
