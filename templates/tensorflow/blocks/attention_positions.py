"""Self-attention whose scores depend on the distance between query and key."""

from __future__ import annotations

import typing

import tensorflow as tf

from codegen.templates.shared.blocks.buckets import distance_buckets
from codegen.templates.tensorflow.blocks.attention import SelfAttention
from codegen.templates.tensorflow.blocks.initializers import (
    WeightInit,
    glorot_uniform_init,
    zeros_init,
)
from codegen.templates.tensorflow.blocks.linear import Linear
from codegen.templates.tensorflow.blocks.padding import Size, tensor_shape
from codegen.templates.tensorflow.blocks.parameters import Initializer
from codegen.templates.tensorflow.blocks.positions import sinusoids


class DistanceSelfAttention(SelfAttention):
    """Scores a query against each key, and against a vector for their distance."""

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int | None,
        *,
        position_biases: bool = True,
        position_dropout: float = 0.0,
        **options: typing.Any,  # those of `Attention`
    ) -> None:
        super().__init__(init, in_dim, out_dim, **options)
        self.position_dropout = position_dropout
        self.content_bias = None
        self.position_bias = None
        if position_biases:
            shape = [self.heads, self.head_dim]
            self.content_bias = init.weight("content_bias", shape, zeros_init)
            self.position_bias = init.weight("position_bias", shape, zeros_init)

    def _vectors(self, distances: tf.Tensor, training: bool) -> tf.Tensor:
        """[distance], from query to key -> [..., distance, head]"""
        raise NotImplementedError

    def _dropped(self, vectors: tf.Tensor, training: bool) -> tf.Tensor:
        if self.dropout is None:
            return vectors
        return self.dropout.at_rate(self.position_dropout)(vectors, training)

    def _scores(
        self, query: tf.Tensor, keys: tf.Tensor, training: bool, later: Size = 0
    ) -> tf.Tensor:
        *outer, num_queries, _ = tensor_shape(query)
        num_keys = tensor_shape(keys)[-2]
        content_query = query
        position_query = query
        if self.content_bias is not None:
            by_head = [self.kv_heads, -1, 1, self.head_dim]
            content_query += tf.reshape(self.content_bias, by_head)
            position_query += tf.reshape(self.position_bias, by_head)

        distances = tf.range(-num_keys, num_queries + 1) + later
        vectors = self._vectors(distances, training)
        # [..., query, distance]
        by_distance = super()._scores(position_query, vectors, training)

        # Rows that are one shorter shift each query's distances to their keys. These
        # are splits because the gradient of a slice is far slower.
        width = num_keys + num_queries
        flat = tf.reshape(by_distance, [*outer, num_queries * (width + 1)])
        _, flat = tf.split(flat, [num_queries, -1], axis=-1)
        shifted = tf.reshape(flat, [*outer, num_queries, width])
        by_key, _ = tf.split(shifted, [num_keys, num_queries], axis=-1)
        return super()._scores(content_query, keys, training) + by_key


class RelativeSelfAttention(DistanceSelfAttention):
    """Self-attention with the relative positions of Dai et al. 2019."""

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int | None,
        *,
        weight_init: WeightInit = glorot_uniform_init,
        **options: typing.Any,  # those of `DistanceSelfAttention`
    ) -> None:
        super().__init__(init, in_dim, out_dim, weight_init=weight_init, **options)
        self.position = Linear(
            init / "position",
            in_dim,
            self.heads * self.head_dim,
            bias=False,
            weight_init=weight_init,
        )

    def _vectors(self, distances: tf.Tensor, training: bool) -> tf.Tensor:
        # An encoding is that of the query's position less the key's.
        encodings = sinusoids(-distances, self.position.weight.shape[0])
        vectors = self.position(self._dropped(encodings, training))
        return self._split_heads(vectors, self.head_dim)


class ClippedSelfAttention(DistanceSelfAttention):
    """Self-attention with the clipped relative positions of Shaw et al. 2018."""

    is_per_head = False

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int | None,
        *,
        max_distance: int = 16,
        weight_init: WeightInit = glorot_uniform_init,
        **options: typing.Any,  # those of `DistanceSelfAttention`
    ) -> None:
        options.setdefault("position_biases", self.is_per_head)
        super().__init__(init, in_dim, out_dim, weight_init=weight_init, **options)
        self.max_distance = max_distance
        size = self.heads * self.head_dim if self.is_per_head else self.head_dim
        shape = [2 * max_distance + 1, size]
        self.position = init.weight("position.weight", shape, weight_init)

    def _vectors(self, distances: tf.Tensor, training: bool) -> tf.Tensor:
        limit = self.max_distance
        rows = tf.clip_by_value(distances, -limit, limit) + limit
        table = self._dropped(tf.convert_to_tensor(self.position), training)
        vectors = tf.gather(table, rows)
        return (
            self._split_heads(vectors, self.head_dim) if self.is_per_head else vectors
        )


class LearnedSelfAttention(ClippedSelfAttention):
    """With clipped relative positions for each head, and the biases of Dai et al. 2019."""

    is_per_head = True


def bucket_bias(
    table: tf.Tensor,  # [buckets, heads]
    distances: tf.Tensor,  # [query, key]
    max_bucket_distance: int = 128,
    causal: bool = False,
) -> tf.Tensor:
    """-> [heads, query, key], as in T5. Later keys have the second half of the buckets."""
    count = table.shape[0] if causal else table.shape[0] // 2
    buckets = distance_buckets(count, max_bucket_distance)
    rows = tf.gather(buckets, tf.minimum(tf.abs(distances), max_bucket_distance))
    if not causal:
        rows += tf.where(distances > 0, count, 0)
    return tf.transpose(tf.gather(table, rows), [2, 0, 1])


class RotarySelfAttention(SelfAttention):
    """Self-attention with the rotary positions of Su et al. 2021."""

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int | None,
        *,
        rotary_base: float = 10000.0,
        rotary_dim: int | None = None,
        rotary_factors: typing.Sequence[float] = (),
        interleaved: bool = False,
        **options: typing.Any,  # those of `Attention`
    ) -> None:
        super().__init__(init, in_dim, out_dim, **options)
        self.rotary_dim = rotary_dim or self.head_dim
        self.interleaved = interleaved
        exponents = [-i / self.rotary_dim for i in range(0, self.rotary_dim, 2)]
        rates = [rotary_base**exponent for exponent in exponents]
        for pair, factor in enumerate(rotary_factors):
            rates[pair] /= factor
        self.rates = tf.constant(rates)

    def _placed(self, heads: tf.Tensor, positions: tf.Tensor) -> tf.Tensor:
        angles = tf.cast(positions[..., None], heads.dtype) * self.rates
        angles = angles[..., None, None, :, :]  # [..., 1, 1, time, pair]
        cos = tf.cos(angles)
        sin = tf.sin(angles)
        half = self.rotary_dim // 2
        if self.interleaved:
            # Queries and keys get the same new order, which their product ignores.
            order = [*range(0, 2 * half, 2), *range(1, 2 * half, 2)]
            order += range(2 * half, self.head_dim)
            heads = tf.gather(heads, order, axis=-1)
        a, b, rest = tf.split(heads, [half, half, self.head_dim - 2 * half], axis=-1)
        return tf.concat([a * cos - b * sin, a * sin + b * cos, rest], axis=-1)
