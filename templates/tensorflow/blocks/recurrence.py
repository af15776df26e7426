"""Recurrent cells that TensorFlow differentiates, over a sequence or step by step."""

from __future__ import annotations

import typing

import tensorflow as tf

from codegen.templates.tensorflow.blocks.initializers import glorot_uniform_init
from codegen.templates.tensorflow.blocks.linear import Linear, row_product
from codegen.templates.tensorflow.blocks.padding import (
    batch_major,
    padding_mask,
    tensor_shape,
)
from codegen.templates.tensorflow.blocks.parameters import Initializer
from codegen.templates.tensorflow.blocks.state import State


def scan_frames(
    advance: typing.Callable,
    frames: typing.Any,
    first: dict,
    real: tf.Tensor,
    reverse: bool,
) -> dict:
    """Stacks `advance(states, frame)` over time. Padding leaves the states as they are."""

    def step(states: dict, inputs: tuple) -> dict:
        frame, is_real = inputs
        new = advance(states, frame)
        return {name: tf.where(is_real, new[name], states[name]) for name in states}

    return tf.scan(step, (frames, real), first, reverse=reverse)


class Rnn(tf.Module):
    """x [batch, time, in] -> [batch, time, out]"""

    num_gates = 1

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int,
        *,
        nonlinearity: typing.Callable = tf.tanh,
        recurrent_init: typing.Callable = glorot_uniform_init,
        **options: typing.Any,
    ) -> None:
        super().__init__()
        self.nonlinearity, gates = nonlinearity, self.num_gates * out_dim
        self.projection = Linear(init, in_dim, gates, **options)
        self.recurrent_weight = init.weight(
            "recurrent_weight", [out_dim, gates], recurrent_init
        )

    def __call__(
        self, x: tf.Tensor, lens: tf.Tensor, reverse: bool = False
    ) -> tf.Tensor:
        x = tf.pad(x, [[0, 0], [0, 1], [0, 0]])  # a loop needs at least one step
        real = tf.transpose(padding_mask(x, lens), [1, 0, 2])
        inputs = self.projection(tf.transpose(x, [1, 0, 2]))
        zeros = tf.zeros([tensor_shape(x)[0], self.recurrent_weight.shape[0]])

        def advance(states: dict, frame: tf.Tensor) -> dict:
            return {"h": self._advance(states["h"], frame)}

        h = scan_frames(advance, inputs, {"h": zeros}, real, reverse)["h"]
        return batch_major(h)

    def start(self, state: State, shape: list) -> None:
        state["h"] = tf.zeros([*shape, self.recurrent_weight.shape[0]])

    def step(self, x: tf.Tensor, state: State) -> tf.Tensor:
        """x [..., in] -> [..., out]"""
        state["h"] = h = self._advance(state.prev("h"), self.projection(x))
        return h

    def _advance(self, h: tf.Tensor, inputs: tf.Tensor) -> tf.Tensor:
        return self.nonlinearity(inputs + row_product(h, self.recurrent_weight))


class ResetBeforeGru(Rnn):
    """The GRU of Cho et al. 2014, which resets the state before its product."""

    num_gates = 3  # reset, update, candidate

    def _advance(self, h: tf.Tensor, inputs: tf.Tensor) -> tf.Tensor:
        x_r, x_z, x_n = tf.split(inputs, 3, axis=-1)
        w_r, w_z, w_n = tf.split(self.recurrent_weight, 3, axis=-1)
        r = tf.sigmoid(x_r + row_product(h, w_r))
        z = tf.sigmoid(x_z + row_product(h, w_z))
        return z * h + (1 - z) * self.nonlinearity(x_n + row_product(r * h, w_n))
