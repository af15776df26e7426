"""Self-attention whose scores depend on the distance between query and key."""

from __future__ import annotations

import typing

import tensorflow as tf

from codegen.templates.tensorflow.blocks.attention import SelfAttention
from codegen.templates.tensorflow.blocks.initializers import (
    glorot_uniform_init,
    zeros_init,
)
from codegen.templates.tensorflow.blocks.linear import Linear
from codegen.templates.tensorflow.blocks.padding import tensor_shape
from codegen.templates.tensorflow.blocks.parameters import Initializer
from codegen.templates.tensorflow.blocks.positions import sinusoids


class RelativeSelfAttention(SelfAttention):
    """Self-attention with the relative positions of Dai et al. 2019."""

    def __init__(self, init: Initializer, *dims: int, **options: typing.Any) -> None:
        super().__init__(init, *dims, **options)
        shape, fn = self.query.weight.shape, options.get(
            "weight_init", glorot_uniform_init
        )
        self.position = Linear(init / "position", *shape, bias=False, weight_init=fn)
        shape = [self.heads, self.head_dim]
        self.content_bias = init.weight("content_bias", shape, zeros_init)
        self.position_bias = init.weight("position_bias", shape, zeros_init)

    def _scores(self, query: tf.Tensor, key: tf.Tensor) -> tf.Tensor:
        distances = tf.range(tf.shape(key)[-2], -tf.shape(query)[-2] - 1, -1)
        table = self.position(sinusoids(distances, self.position.weight.shape[0]))
        shape = [self.kv_heads, -1, 1, self.head_dim]
        content_query = query + tf.reshape(self.content_bias, shape)
        position_query = query + tf.reshape(self.position_bias, shape)
        by_distance = super()._scores(position_query, self._split(table))
        return super()._scores(content_query, key) + distances_to_keys(by_distance)


def distances_to_keys(scores: tf.Tensor) -> tf.Tensor:
    """[..., queries, distances from `keys` down to `-queries`] -> [..., queries, keys]"""
    *outer, queries, size = tensor_shape(scores)
    flat = tf.reshape(scores, [*outer, queries * size])[..., queries:]
    return tf.reshape(flat, [*outer, queries, size - 1])[..., : size - 1 - queries]


class ClippedSelfAttention(SelfAttention):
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
        offsets = tf.range(-tf.shape(key)[-2], tf.shape(query)[-2] + 1)
        rows = tf.clip_by_value(offsets + self.max_distance, 0, 2 * self.max_distance)
        by_distance = super()._scores(query, tf.gather(self.position, rows))
        return super()._scores(query, key) + distances_to_keys(by_distance)


class RotarySelfAttention(SelfAttention):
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
