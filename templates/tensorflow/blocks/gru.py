"""The gated recurrent unit."""

from __future__ import annotations

import typing

import tensorflow as tf

from codegen.templates.tensorflow.blocks.initializers import (
    zeros_init,
)
from codegen.templates.tensorflow.blocks.linear import row_product
from codegen.templates.tensorflow.blocks.parameters import Initializer
from codegen.templates.tensorflow.blocks.recurrence import RecurrentLayer


class Gru(RecurrentLayer):
    """The GRU of cuDNN and PyTorch, which resets the state after its product."""

    num_gates = 3  # reset, update, candidate

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int,
        *,
        bias: bool = True,
        **options: typing.Any,  # those of `RecurrentLayer`
    ) -> None:
        super().__init__(init, in_dim, out_dim, bias=bias, **options)
        self.recurrent_bias = (
            init.weight("recurrent_bias", [3 * out_dim], zeros_init) if bias else 0.0
        )

    def _scan(
        self, inputs: tf.Tensor, first: tf.Tensor, real: tf.Tensor, reverse: bool
    ) -> tf.Tensor:
        # A saturated update gate keeps the state throughout the padding.
        zeros = [0.0] * self.out_dim
        keeping = zeros + [inputs.dtype.max] * self.out_dim + zeros
        inputs = tf.where(real, inputs, keeping)
        return tf.scan(self._advance, inputs, first, reverse=reverse)

    def _advance(self, h: tf.Tensor, inputs: tf.Tensor) -> tf.Tensor:
        recurrent = row_product(h, self.recurrent_weight) + self.recurrent_bias
        x_reset, x_update, x_candidate = tf.split(inputs, 3, axis=-1)
        h_reset, h_update, h_candidate = tf.split(recurrent, 3, axis=-1)
        reset = tf.sigmoid(x_reset + h_reset)
        update = tf.sigmoid(x_update + h_update)
        candidate = self.nonlinearity(x_candidate + reset * h_candidate)
        return update * h + (1 - update) * candidate


class ResetBeforeGru(RecurrentLayer):
    """The GRU of Cho et al. 2014, which resets the state before its product."""

    num_gates = 3  # reset, update, candidate

    def _advance(self, h: tf.Tensor, inputs: tf.Tensor) -> tf.Tensor:
        x_reset, x_update, x_candidate = tf.split(inputs, 3, axis=-1)
        w_reset, w_update, w_candidate = tf.split(self.recurrent_weight, 3, axis=-1)
        reset = tf.sigmoid(x_reset + row_product(h, w_reset))
        update = tf.sigmoid(x_update + row_product(h, w_update))
        candidate = self.nonlinearity(x_candidate + row_product(reset * h, w_candidate))
        return update * h + (1 - update) * candidate
