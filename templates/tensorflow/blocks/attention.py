"""Multi-head attention.

The axis `group` holds the query heads that share a key head. Keys and values have size
1 there, so products broadcast them and nothing is copied.
"""

from __future__ import annotations

import functools
import math
import typing

import tensorflow as tf

from codegen.templates.tensorflow.blocks.linear import Linear
from codegen.templates.tensorflow.blocks.padding import tensor_shape
from codegen.templates.tensorflow.blocks.parameters import Initializer
from codegen.templates.tensorflow.blocks.positions import StepCounter
from codegen.templates.tensorflow.blocks.state import State


class MultiHeadAttention(tf.Module):
    """x [batch, time, in] -> [batch, time, out]. `dims` are in, qkv and out."""

    def __init__(
        self, init: Initializer, *dims: int, heads: int, **options: typing.Any
    ) -> None:
        super().__init__()
        self.heads, self.kv_heads = heads, options.pop("kv_heads", heads)
        self.dropout = options.pop("dropout", lambda weights, training: weights)
        self.head_dim = dims[1] // (heads + 2 * self.kv_heads)
        in_dim, size, out_dim = dims[0], heads * self.head_dim, dims[2]
        kv_dims = options.pop("memory_dim", in_dim), self.kv_heads * self.head_dim
        key_bias = options.pop("key_bias", options.get("bias", True))
        self.linear = functools.partial(Linear, **options)
        self.query = self.linear(init / "query", in_dim, size)
        self.key = self.linear(init / "key", *kv_dims, bias=key_bias)
        self.value = self.linear(init / "value", *kv_dims)
        self.output = self.linear(init / "output", size, out_dim) if out_dim else None

    def __call__(
        self, x: tf.Tensor, lens: tf.Tensor, training: bool = False
    ) -> tf.Tensor:
        visible = tf.range(tensor_shape(x)[1]) < tf.reshape(lens, [-1, 1, 1])
        return self._attend(self._project(x), visible, training)

    def _project(self, x: tf.Tensor, first: tf.Tensor | int = 0) -> list:
        return [self._split(part(x)) for part in (self.query, self.key, self.value)]

    def _split(self, x: tf.Tensor) -> tf.Tensor:
        heads = self.kv_heads, x.shape[-1] // self.kv_heads // self.head_dim
        x = tf.reshape(x, [*tensor_shape(x)[:-1], *heads, self.head_dim])
        return tf.einsum("...tkgd->...kgtd", x)  # [..., kv_heads, group, time, head]

    def _scores(self, query: tf.Tensor, key: tf.Tensor) -> tf.Tensor:
        return tf.matmul(query * self.head_dim**-0.5, key, transpose_b=True)

    def _attend(
        self,
        qkv: list[tf.Tensor],
        visible: tf.Tensor,  # [..., query, key]
        training: bool,
        hides_real_frames: bool = False,
    ) -> tf.Tensor:
        """A query that sees no key gets zeros."""
        query, key, value = qkv
        visible = visible[..., None, None, :, :]
        sees_any = tf.reduce_any(visible, -1, keepdims=True)
        hidden_score = tf.where(sees_any, -math.inf, 0.0)
        if hides_real_frames:
            # Those may hold inf or NaN, which must reach only the queries that see them.
            is_finite = tf.math.is_finite(value)
            key += tf.where(is_finite, 0.0, math.nan)
            value = tf.where(is_finite, value, 0.0)
            scores = tf.where(visible, self._scores(query, key), hidden_score)
        else:  # padding is finite, and a sum is quicker
            scores = self._scores(query, key) + tf.where(visible, 0.0, hidden_score)
        rows = tf.reshape(scores, [-1, tensor_shape(key)[-2]])  # oneDNN: at most 5 axes
        weights = tf.reshape(tf.nn.softmax(rows), tf.shape(scores))
        y = self.dropout(weights, training) @ value
        y *= tf.cast(sees_any, y.dtype)
        y = tf.einsum("...kgtd->...tkgd", y)
        y = tf.reshape(y, [*tensor_shape(y)[:-3], self.heads * self.head_dim])
        return self.output(y) if self.output else y

    def masked(
        self,
        x: tf.Tensor,
        lens: tf.Tensor,
        mask: typing.Callable,
        training: bool = False,
    ) -> tf.Tensor:
        """Each query sees the keys for whose positions `mask(query, key)` holds."""
        key = tf.range(tf.shape(x)[1])
        visible = (key < lens[:, None, None]) & mask(key[:, None], key)
        return self._attend(self._project(x), visible, training, hides_real_frames=True)

    def start(self, state: State, shape: list, size: tf.Tensor | int = 0) -> None:
        """Makes a history with room for `size` steps."""
        StepCounter.start(state, shape)
        empty = tf.zeros([*shape, self.kv_heads, 1, size, self.head_dim])
        state["keys"] = state["values"] = empty

    def step(
        self,
        x: tf.Tensor,
        state: State,
        training: bool = False,
        mask: typing.Callable | None = None,
        grow: bool = False,
    ) -> tf.Tensor:
        """x [..., in] -> [..., out]

        A frame joins the history at its end, so all rows line up whatever their
        position. Unless the history grows, an unused slot leaves it at the front.
        """
        position = StepCounter.step(state)[..., None, None]
        query, keys, values = self._project(x[..., None, :], position)
        keys = tf.concat([state.prev("keys"), keys], axis=-2)
        values = tf.concat([state.prev("values"), values], axis=-2)
        state["keys"] = keys if grow else keys[..., 1:, :]
        state["values"] = values if grow else values[..., 1:, :]
        key = position + tf.range(1 - tensor_shape(keys)[-2], 1)
        visible = (key >= 0) & mask(position, key) if mask else key >= 0
        qkv = [query, keys, values]
        y = self._attend(qkv, visible, training, hides_real_frames=mask is not None)
        return y[..., 0, :]


def causal_mask(query: tf.Tensor, key: tf.Tensor) -> tf.Tensor:
    return key <= query


class CrossAttention(MultiHeadAttention):
    """x [batch, ..., in] -> [batch, ..., out], from a memory [batch, time, memory]"""

    def keys_of(self, memory: tf.Tensor) -> tf.Tensor:
        return self._split(self.key(memory))

    def values_of(self, memory: tf.Tensor) -> tf.Tensor:
        return self._split(self.value(memory))

    def attend_to(
        self,
        x: tf.Tensor,
        keys: tf.Tensor,
        values: tf.Tensor,
        lens: tf.Tensor | int,
        training: bool = False,
    ) -> tf.Tensor:
        # The axes that the memory lacks, such as a beam, become one axis of queries.
        shape, shared = tensor_shape(x), len(keys.shape) - 4
        x = tf.reshape(x, [*shape[:shared], math.prod(shape[shared:-1]), shape[-1]])
        lens = tf.reshape(lens, [-1, 1] + [1] * shared)
        visible = tf.range(tf.shape(keys)[-2]) < lens
        y = self._attend([self._split(self.query(x)), keys, values], visible, training)
        return tf.reshape(y, [*shape[:-1], y.shape[-1]])
