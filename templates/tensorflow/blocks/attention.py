"""Multi-head attention."""

from __future__ import annotations

import math
import typing

import tensorflow as tf

from codegen.templates.tensorflow.blocks.initializers import (
    WeightInit,
    glorot_uniform_init,
    zeros_init,
)
from codegen.templates.tensorflow.blocks.linear import Linear
from codegen.templates.tensorflow.blocks.padding import Size, tensor_shape
from codegen.templates.tensorflow.blocks.parameters import Initializer
from codegen.templates.tensorflow.blocks.positions import StepCounter
from codegen.templates.tensorflow.blocks.products import product
from codegen.templates.tensorflow.blocks.state import State


class KeysAndValues(typing.NamedTuple):
    keys: tf.Tensor  # [..., kv_heads, 1, time, head]
    values: tf.Tensor  # [..., kv_heads, 1, time, head]


class Attention(tf.Module):
    """What self-attention and cross-attention share.

    The axis `group` holds the query heads that share a key head. Keys and values have
    size 1 there, so products broadcast them and nothing is copied.
    """

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int | None,  # None leaves out the output projection
        *,
        heads: int,
        head_dim: int,
        kv_heads: int | None = None,
        value_dim: int | None = None,
        memory_dim: int | None = None,
        scale: float | None = None,
        make_norm: typing.Callable | None = None,  # for queries and keys
        dropout: typing.Any = None,
        bias: bool = True,
        key_bias: bool | None = None,
        output_bias: bool | None = None,
        weight_init: WeightInit = glorot_uniform_init,
        bias_init: WeightInit = zeros_init,
    ) -> None:
        super().__init__()
        self.heads = heads
        self.kv_heads = kv_heads or heads
        self.head_dim = head_dim
        self.value_dim = value_dim or head_dim
        self.scale = head_dim**-0.5 if scale is None else scale
        self.dropout = dropout

        def linear(name: str, in_dim: int, out_dim: int, bias: bool) -> Linear:
            return Linear(
                init / name,
                in_dim,
                out_dim,
                bias=bias,
                weight_init=weight_init,
                bias_init=bias_init,
            )

        memory_dim = memory_dim or in_dim
        key_bias = bias if key_bias is None else key_bias
        output_bias = bias if output_bias is None else output_bias
        self.query = linear("query", in_dim, heads * head_dim, bias)
        self.key = linear("key", memory_dim, self.kv_heads * head_dim, key_bias)
        self.value = linear("value", memory_dim, self.kv_heads * self.value_dim, bias)
        self.output = None
        if out_dim is not None:
            self.output = linear("output", heads * self.value_dim, out_dim, output_bias)
        self.query_norm = (
            make_norm(init / "query_norm", head_dim) if make_norm else None
        )
        self.key_norm = make_norm(init / "key_norm", head_dim) if make_norm else None

    def _queries(self, x: tf.Tensor) -> tf.Tensor:
        query = self._split_heads(self.query(x), self.head_dim)
        return self.query_norm(query) if self.query_norm else query

    def _keys_and_values(self, x: tf.Tensor) -> KeysAndValues:
        keys = self._split_heads(self.key(x), self.head_dim)
        values = self._split_heads(self.value(x), self.value_dim)
        return KeysAndValues(self.key_norm(keys) if self.key_norm else keys, values)

    def _split_heads(self, x: tf.Tensor, head_dim: int) -> tf.Tensor:
        """[..., time, heads * head] -> [..., kv_heads, group, time, head]"""
        *outer, dim = tensor_shape(x)
        group = dim // (self.kv_heads * head_dim)
        x = tf.reshape(x, [*outer, self.kv_heads, group, head_dim])
        return tf.einsum("...tkgd->...kgtd", x)

    def _join_heads(self, x: tf.Tensor) -> tf.Tensor:
        """[..., kv_heads, group, time, head] -> [..., time, heads * head]"""
        x = tf.einsum("...kgtd->...tkgd", x)
        return tf.reshape(x, [*tensor_shape(x)[:-3], self.heads * self.value_dim])

    def _scores(
        self, query: tf.Tensor, keys: tf.Tensor, training: bool, later: Size = 0
    ) -> tf.Tensor:
        """-> [..., kv_heads, group, query, key]"""
        return product(query * self.scale, keys, transpose_b=True)

    def _attend(
        self,
        query: tf.Tensor,
        memory: KeysAndValues,
        visible: tf.Tensor,  # [..., query, key]
        training: bool,
        hides_real_frames: bool = False,
        bias: tf.Tensor | None = None,  # [heads, query, key]
        later: Size = 0,  # how many keys follow the last query
    ) -> tf.Tensor:
        """-> [..., query, out]. A query that sees no key gets zeros."""
        keys, values = memory
        visible = visible[..., None, None, :, :]
        sees_any = tf.reduce_any(visible, axis=-1, keepdims=True)
        hidden_score = tf.where(sees_any, -math.inf, 0.0)
        if hides_real_frames:
            # They may hold inf or NaN, which must reach only the queries that see them.
            is_finite = tf.math.is_finite(values)
            keys += tf.where(tf.reduce_all(is_finite, -1, keepdims=True), 0.0, math.nan)
            values = tf.where(is_finite, values, 0.0)
        scores = self._scores(query, keys, training, later)
        if bias is not None:
            scores += tf.reshape(bias, tensor_shape(scores)[-4:])
        if hides_real_frames:
            scores = tf.where(visible, scores, hidden_score)
        else:
            # Padding is finite, and a sum is quicker.
            scores += tf.where(visible, 0.0, hidden_score)

        # As a matrix, since oneDNN's softmax takes at most 5 axes.
        rows = tf.reshape(scores, [-1, tensor_shape(keys)[-2]])
        weights = tf.reshape(tf.nn.softmax(rows), tf.shape(scores))
        if self.dropout:
            weights = self.dropout(weights, training)
        context = product(weights, values)  # [..., kv_heads, group, query, head]
        context = self._join_heads(context * tf.cast(sees_any, context.dtype))
        return self.output(context) if self.output else context


class SelfAttention(Attention):
    """x [batch, time, in] -> [batch, time, out]

    With a `mask`, a query sees the keys for whose positions `mask(query, key)` holds.
    `score_bias(key - query)` gives what is added to each head's scores.
    """

    def __call__(
        self,
        x: tf.Tensor,
        lens: tf.Tensor,
        training: bool = False,
        mask: typing.Callable | None = None,
        score_bias: typing.Callable | None = None,
    ) -> tf.Tensor:
        positions = tf.range(tensor_shape(x)[1])
        visible = positions < tf.reshape(lens, [-1, 1, 1])  # [batch, 1, key]
        if mask:
            visible &= mask(positions[:, None], positions)  # [batch, query, key]
        bias = score_bias(positions - positions[:, None]) if score_bias else None
        query = self._placed(self._queries(x), positions)
        memory = self.memory(x, positions)
        return self._attend(query, memory, visible, training, mask is not None, bias)

    def start(self, state: State, shape: list[Size], size: Size = 0) -> None:
        """Makes a history with room for `size` steps."""
        StepCounter.start(state, shape)
        for name, dim in ("keys", self.head_dim), ("values", self.value_dim):
            state.grow(name, tf.zeros([*shape, self.kv_heads, 1, size, dim]))

    def step(
        self,
        x: tf.Tensor,
        state: State,
        training: bool = False,
        mask: typing.Callable | None = None,
        score_bias: typing.Callable | None = None,
        grow: bool = False,
    ) -> tf.Tensor:
        """x [..., in] -> [..., out]

        A frame joins the history at its end, so all rows line up whatever their
        position. Unless the history grows, an unused slot leaves it at the front.
        """
        position = StepCounter.step(state)[..., None, None]
        query = self._placed(self._queries(x[..., None, :]), position[..., 0])
        newest = self.memory(x[..., None, :], position[..., 0])
        keys = tf.concat([state.prev("keys"), newest.keys], axis=-2)
        values = tf.concat([state.prev("values"), newest.values], axis=-2)
        for name, frames in ("keys", keys), ("values", values):
            if grow:
                state.grow(name, frames, position)
            else:
                state[name] = frames[..., 1:, :]

        distances = tf.range(1 - tensor_shape(keys)[-2], 1)
        key_positions = position + distances
        visible = key_positions >= 0  # [..., 1, key]
        if mask:
            visible &= mask(position, key_positions)
        bias = score_bias(distances[None]) if score_bias else None
        history = KeysAndValues(keys, values)
        y = self._attend(query, history, visible, training, mask is not None, bias)
        return y[..., 0, :]

    def memory(self, x: tf.Tensor, positions: tf.Tensor) -> KeysAndValues:
        """x [..., time, in], at `positions` [..., time]"""
        keys, values = self._keys_and_values(x)
        return KeysAndValues(self._placed(keys, positions), values)

    def attend(
        self,
        x: tf.Tensor,
        positions: tf.Tensor,
        memory: KeysAndValues,
        visible: tf.Tensor,
        bias: tf.Tensor | None,
        training: bool = False,
        later: Size = 0,
    ) -> tf.Tensor:
        """For frames that are the last of the `memory`, but for `later` ones."""
        query = self._placed(self._queries(x), positions)
        return self._attend(query, memory, visible, training, True, bias, later)

    def _placed(self, heads: tf.Tensor, positions: tf.Tensor) -> tf.Tensor:
        """Queries or keys, with what they owe to their positions."""
        return heads


def causal_mask(query: tf.Tensor, key: tf.Tensor) -> tf.Tensor:
    return key <= query


class CrossAttention(Attention):
    """x [batch, ..., in] -> [batch, ..., out], from a memory [batch, time, memory]"""

    def project(self, memory: tf.Tensor) -> KeysAndValues:
        """The work on the memory, which a loop needs only once."""
        return self._keys_and_values(memory)

    def __call__(
        self,
        x: tf.Tensor,
        memory: KeysAndValues,
        memory_lens: Size,
        training: bool = False,
    ) -> tf.Tensor:
        # The axes that the memory lacks, such as a beam, become one axis of queries.
        *outer, in_dim = tensor_shape(x)
        shared = len(memory.keys.shape) - 4
        x = tf.reshape(x, [*outer[:shared], math.prod(outer[shared:]), in_dim])
        query = self._queries(x)

        memory_lens = tf.reshape(memory_lens, [-1, 1] + [1] * shared)
        visible = tf.range(tf.shape(memory.keys)[-2]) < memory_lens  # [batch, ..., key]
        y = self._attend(query, memory, visible, training)
        return tf.reshape(y, [*outer, y.shape[-1]])
