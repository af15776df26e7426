"""The gated recurrent unit."""

from __future__ import annotations

import typing

import tensorflow as tf

from codegen.templates.tensorflow.blocks.initializers import (
    glorot_uniform_init,
    zeros_init,
)
from codegen.templates.tensorflow.blocks.linear import Linear, row_product
from codegen.templates.tensorflow.blocks.padding import (
    batch_major,
    padding_mask,
    tensor_shape,
)
from codegen.templates.tensorflow.blocks.parameters import Initializer
from codegen.templates.tensorflow.blocks.state import State


class Gru(tf.Module):
    """x [batch, time, in] -> [batch, time, out]"""

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int,
        *,
        nonlinearity: typing.Callable = tf.tanh,
        bias: bool = True,
        weight_init: typing.Callable = glorot_uniform_init,
        recurrent_init: typing.Callable = glorot_uniform_init,
        bias_init: typing.Callable = zeros_init,
    ) -> None:
        super().__init__()
        self.nonlinearity = nonlinearity
        gates = 3 * out_dim  # reset, update, candidate
        self.projection = Linear(
            init, in_dim, gates, bias=bias, weight_init=weight_init, bias_init=bias_init
        )
        self.recurrent_weight = init.weight(
            "recurrent_weight", [out_dim, gates], recurrent_init
        )
        self.recurrent_bias = (
            init.weight("recurrent_bias", [gates], zeros_init) if bias else 0.0
        )

    def __call__(
        self, x: tf.Tensor, lens: tf.Tensor, reverse: bool = False
    ) -> tf.Tensor:
        x = tf.pad(x, [[0, 0], [0, 1], [0, 0]])  # a loop needs at least one step
        real = tf.transpose(padding_mask(x, lens), [1, 0, 2])
        inputs = self.projection(tf.transpose(x, [1, 0, 2]))
        # A saturated update gate keeps the state throughout the padding.
        out_dim = self.recurrent_weight.shape[0]
        keeping = [0.0] * out_dim + [inputs.dtype.max] * out_dim + [0.0] * out_dim
        inputs = tf.where(real, inputs, keeping)
        zeros = tf.zeros([tensor_shape(x)[0], out_dim])
        h = tf.scan(self._advance, inputs, zeros, reverse=reverse)
        return batch_major(h)

    def start(self, state: State, shape: list) -> None:
        state["h"] = tf.zeros([*shape, self.recurrent_weight.shape[0]])

    def step(self, x: tf.Tensor, state: State) -> tf.Tensor:
        """x [..., in] -> [..., out]"""
        state["h"] = h = self._advance(state.prev("h"), self.projection(x))
        return h

    def _advance(self, h: tf.Tensor, inputs: tf.Tensor) -> tf.Tensor:
        recurrent = row_product(h, self.recurrent_weight) + self.recurrent_bias
        x_r, x_z, x_n = tf.split(inputs, 3, axis=-1)
        h_r, h_z, h_n = tf.split(recurrent, 3, axis=-1)
        r, z = tf.sigmoid(x_r + h_r), tf.sigmoid(x_z + h_z)
        return z * h + (1 - z) * self.nonlinearity(x_n + r * h_n)
