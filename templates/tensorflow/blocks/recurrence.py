"""What recurrent layers share, and those that have one state."""

from __future__ import annotations

import typing

import tensorflow as tf

from codegen.templates.tensorflow.blocks.initializers import (
    WeightInit,
    glorot_uniform_init,
    zeros_init,
)
from codegen.templates.tensorflow.blocks.linear import Linear, row_product
from codegen.templates.tensorflow.blocks.padding import Size, padding_mask, tensor_shape
from codegen.templates.tensorflow.blocks.parameters import Initializer
from codegen.templates.tensorflow.blocks.state import State


def time_major(x: tf.Tensor, lens: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """[batch, time, in] -> [time + 1, batch, in], and a mask of its real frames

    The spare frame is there because a loop needs at least one step.
    """
    x = tf.pad(x, [[0, 0], [0, 1], [0, 0]])
    real = padding_mask(x, lens)
    return tf.transpose(x, [1, 0, 2]), tf.transpose(real, [1, 0, 2])


def batch_major(steps: tf.Tensor) -> tf.Tensor:
    """[time + 1, batch, out] -> [batch, time, out]"""
    steps, _ = tf.split(steps, [-1, 1])  # the gradient of `[:-1]` is far slower
    return tf.transpose(steps, [1, 0, 2])


def scan_frames(
    advance: typing.Callable,
    frames: typing.Any,
    first: dict[str, tf.Tensor],
    real: tf.Tensor,
    reverse: bool,
) -> dict[str, tf.Tensor]:
    """Stacks `advance(states, frame)` over time. Padding leaves the states alone."""

    def step(states: dict[str, tf.Tensor], inputs: tuple) -> dict[str, tf.Tensor]:
        frame, is_real = inputs
        new = advance(states, frame)
        return {name: tf.where(is_real, new[name], states[name]) for name in states}

    return tf.scan(step, (frames, real), first, reverse=reverse)


class RecurrentLayer(tf.Module):
    """x [batch, time, in] -> [batch, time, out], whose result `h` is its one state"""

    num_gates: int

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int,
        *,
        nonlinearity: typing.Callable = tf.tanh,
        bias: bool = True,
        weight_init: WeightInit = glorot_uniform_init,
        recurrent_init: WeightInit = glorot_uniform_init,
        bias_init: WeightInit = zeros_init,
    ) -> None:
        super().__init__()
        self.out_dim = out_dim
        self.nonlinearity = nonlinearity
        gates = self.num_gates * out_dim
        self.projection = Linear(
            init, in_dim, gates, bias=bias, weight_init=weight_init, bias_init=bias_init
        )
        self.recurrent_weight = init.weight(
            "recurrent_weight", [out_dim, gates], recurrent_init
        )

    def __call__(
        self, x: tf.Tensor, lens: tf.Tensor, reverse: bool = False
    ) -> tf.Tensor:
        frames, real = time_major(x, lens)
        first = tf.zeros([tensor_shape(x)[0], self.out_dim])
        return batch_major(self._scan(self.projection(frames), first, real, reverse))

    def start(self, state: State, shape: list[Size]) -> None:
        state["h"] = tf.zeros([*shape, self.out_dim])

    def step(self, x: tf.Tensor, state: State) -> tf.Tensor:
        """x [..., in] -> [..., out]"""
        h = self._advance(state.prev("h"), self.projection(x))
        state["h"] = h
        return h

    def _scan(
        self, inputs: tf.Tensor, first: tf.Tensor, real: tf.Tensor, reverse: bool
    ) -> tf.Tensor:
        def advance(states: dict[str, tf.Tensor], frame: tf.Tensor) -> dict:
            return {"h": self._advance(states["h"], frame)}

        return scan_frames(advance, inputs, {"h": first}, real, reverse)["h"]

    def _advance(self, h: tf.Tensor, inputs: tf.Tensor) -> tf.Tensor:
        """h [..., out], inputs [..., gates] -> the next h"""
        raise NotImplementedError


class Rnn(RecurrentLayer):
    """A recurrent layer without gates."""

    num_gates = 1

    def _advance(self, h: tf.Tensor, inputs: tf.Tensor) -> tf.Tensor:
        return self.nonlinearity(inputs + row_product(h, self.recurrent_weight))
