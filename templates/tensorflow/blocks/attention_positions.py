"""Self-attention whose scores depend on the distance between query and key."""

from __future__ import annotations

import typing

import tensorflow as tf

from codegen.templates.tensorflow.blocks.attention import KeysAndValues, SelfAttention
from codegen.templates.tensorflow.blocks.initializers import (
    WeightInit,
    glorot_uniform_init,
    zeros_init,
)
from codegen.templates.tensorflow.blocks.linear import Linear
from codegen.templates.tensorflow.blocks.padding import Size, tensor_shape
from codegen.templates.tensorflow.blocks.parameters import Initializer
from codegen.templates.tensorflow.blocks.positions import sinusoids


class RelativeSelfAttention(SelfAttention):
    """Self-attention with the relative positions of Dai et al. 2019."""

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int | None,
        *,
        weight_init: WeightInit = glorot_uniform_init,
        **options: typing.Any,  # those of `Attention`
    ) -> None:
        super().__init__(init, in_dim, out_dim, weight_init=weight_init, **options)
        self.position = Linear(
            init / "position",
            in_dim,
            self.heads * self.head_dim,
            bias=False,
            weight_init=weight_init,
        )
        shape = [self.heads, self.head_dim]
        self.content_bias = init.weight("content_bias", shape, zeros_init)
        self.position_bias = init.weight("position_bias", shape, zeros_init)

    def _scores(self, query: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
        *outer, num_queries, _ = tensor_shape(query)
        num_keys = tensor_shape(keys)[-2]
        by_head = [self.kv_heads, -1, 1, self.head_dim]
        content_query = query + tf.reshape(self.content_bias, by_head)
        position_query = query + tf.reshape(self.position_bias, by_head)

        distances = tf.range(num_keys, -num_queries - 1, -1)
        encodings = sinusoids(distances, self.position.weight.shape[0])
        encodings = self._split_heads(self.position(encodings))
        # [..., query, distance]
        by_distance = super()._scores(position_query, encodings)

        # Rows that are one shorter shift each query's distances to their keys. These
        # are splits because the gradient of a slice is far slower.
        width = num_keys + num_queries
        flat = tf.reshape(by_distance, [*outer, num_queries * (width + 1)])
        _, flat = tf.split(flat, [num_queries, -1], axis=-1)
        shifted = tf.reshape(flat, [*outer, num_queries, width])
        by_key, _ = tf.split(shifted, [num_keys, num_queries], axis=-1)
        return super()._scores(content_query, keys) + by_key


class ClippedSelfAttention(SelfAttention):
    """Self-attention with the clipped relative positions of Shaw et al. 2018."""

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int | None,
        *,
        max_distance: int = 16,
        weight_init: WeightInit = glorot_uniform_init,
        **options: typing.Any,  # those of `Attention`
    ) -> None:
        super().__init__(init, in_dim, out_dim, weight_init=weight_init, **options)
        self.max_distance = max_distance
        shape = [2 * max_distance + 1, self.head_dim]
        self.position = init.weight("position.weight", shape, weight_init)

    def _scores(self, query: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
        # In a step the query is the last frame, so positions count from the end.
        query_positions = tf.range(-tensor_shape(query)[-2], 0)
        key_positions = tf.range(-tensor_shape(keys)[-2], 0)
        distances = key_positions - query_positions[:, None]  # [query, key]
        limit = self.max_distance
        rows = tf.clip_by_value(distances, -limit, limit) + limit
        # [query, key, head]
        table = tf.gather(self.position * self.head_dim**-0.5, rows)
        by_distance = tf.einsum("...qd,qkd->...qk", query, table)
        return super()._scores(query, keys) + by_distance


class RotarySelfAttention(SelfAttention):
    """Self-attention with the rotary positions of Su et al. 2021."""

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int | None,
        *,
        rotary_base: float = 10000.0,
        **options: typing.Any,  # those of `Attention`
    ) -> None:
        super().__init__(init, in_dim, out_dim, **options)
        exponents = [-i / self.head_dim for i in range(0, self.head_dim, 2)]
        self.rates = tf.constant([rotary_base**exponent for exponent in exponents])

    def _project(
        self, x: tf.Tensor, first_position: Size = 0
    ) -> tuple[tf.Tensor, KeysAndValues]:
        """`first_position` is that of the first frame: a number, or [..., 1, 1]."""
        positions = first_position + tf.range(tf.shape(x)[-2])[:, None]
        angles = tf.cast(positions, x.dtype) * self.rates  # [..., time, head / 2]
        angles = angles[..., None, None, :, :]
        cos = tf.cos(angles)
        sin = tf.sin(angles)

        def rotate(heads: tf.Tensor) -> tf.Tensor:
            a, b = tf.split(heads, 2, axis=-1)
            return tf.concat([a * cos - b * sin, a * sin + b * cos], axis=-1)

        query, (keys, values) = super()._project(x)
        return rotate(query), KeysAndValues(rotate(keys), values)
