"""The LSTM, with a hand-derived gradient."""

from __future__ import annotations

import tensorflow as tf

from codegen.templates.tensorflow.blocks.initializers import (
    WeightInit,
    glorot_uniform_init,
    zeros_init,
)
from codegen.templates.tensorflow.blocks.linear import Linear, row_product
from codegen.templates.tensorflow.blocks.padding import Size, tensor_shape
from codegen.templates.tensorflow.blocks.parameters import Initializer
from codegen.templates.tensorflow.blocks.recurrence import batch_major, time_major
from codegen.templates.tensorflow.blocks.state import State


class Lstm(tf.Module):
    """x [batch, time, in] -> [batch, time, out]"""

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int,
        *,
        bias: bool = True,
        weight_init: WeightInit = glorot_uniform_init,
        recurrent_init: WeightInit = glorot_uniform_init,
        bias_init: WeightInit = zeros_init,
    ) -> None:
        super().__init__()
        gates = 4 * out_dim  # input, forget, candidate, output: i, f, g, o
        self.projection = Linear(
            init, in_dim, gates, bias=bias, weight_init=weight_init, bias_init=bias_init
        )
        self.recurrent_weight = init.weight(
            "recurrent_weight", [out_dim, gates], recurrent_init
        )

    def __call__(
        self, x: tf.Tensor, lens: tf.Tensor, reverse: bool = False
    ) -> tf.Tensor:
        return self._run(x, lens, tf.convert_to_tensor(self.recurrent_weight), reverse)

    def start(self, state: State, shape: list[Size]) -> None:
        zeros = tf.zeros([*shape, self.recurrent_weight.shape[0]])
        state["h"] = zeros
        state["c"] = zeros

    def step(self, x: tf.Tensor, state: State) -> tf.Tensor:
        """x [..., in] -> [..., out]"""
        gates = row_product(x, self.projection.weight)  # [..., 4 * out]
        gates += row_product(state.prev("h"), self.recurrent_weight)
        if self.projection.bias is not None:
            gates += self.projection.bias
        i, f, g, o = tf.split(gates, 4, axis=-1)
        c = tf.sigmoid(f) * state.prev("c") + tf.sigmoid(i) * tf.tanh(g)
        h = tf.sigmoid(o) * tf.tanh(c)
        state["c"] = c
        state["h"] = h
        return h

    def _run(
        self, x: tf.Tensor, lens: tf.Tensor, recurrent_weight: tf.Tensor, reverse: bool
    ) -> tf.Tensor:
        frames, real = time_major(x, lens)
        inputs = self.projection(frames)  # [time + 1, batch, 4 * out]
        # Shut gates hold the state and its gradient at zero throughout the padding.
        inputs += tf.where(real, 0.0, inputs.dtype.min)
        return batch_major(lstm_loop(inputs, recurrent_weight, reverse))


def lstm_loop(inputs: tf.Tensor, weight: tf.Tensor, reverse: bool) -> tf.Tensor:
    """inputs [time, batch, 4 * out] -> [time, batch, out]

    The gradient is derived by hand: its loop finds only the gradient of the gates, and
    one product over all steps then gives that of `weight`.
    """

    @tf.custom_gradient
    def loop(inputs: tf.Tensor, weight: tf.Tensor) -> tuple:
        zeros = tf.zeros([tensor_shape(inputs)[1], weight.shape[0]])  # [batch, out]

        def step(previous: tuple, frame: tf.Tensor) -> tuple:
            """Gives `h`, and then all that the gradient needs."""
            h, c, *_ = previous
            i, f, g, o = tf.split(frame + h @ weight, 4, axis=1)
            i = tf.sigmoid(i)
            f = tf.sigmoid(f)
            g = tf.tanh(g)
            o = tf.sigmoid(o)
            kept = f * c
            c = kept + i * g
            return o * tf.tanh(c), c, kept, i, f, g, o

        h, *saved = tf.scan(step, inputs, (zeros,) * 7, reverse=reverse)

        def gradient(d_outputs: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            transposed = tf.transpose(weight)

            def step_back(later: tuple, frame: tuple) -> tuple[tf.Tensor, tf.Tensor]:
                """Gives the gradients of this step's gates and of the previous `c`."""
                d_later_gates, d_c = later
                d_h, c, kept, i, f, g, o = frame
                d_h += d_later_gates @ transposed
                tanh_c = tf.tanh(c)
                d_c += tf.raw_ops.TanhGrad(y=tanh_c, dy=d_h * o)
                d_i = tf.raw_ops.SigmoidGrad(y=i, dy=d_c * g)
                d_f = d_c * kept * (1 - f)
                d_g = tf.raw_ops.TanhGrad(y=g, dy=d_c * i)
                d_o = tf.raw_ops.SigmoidGrad(y=o, dy=d_h * tanh_c)
                return tf.concat([d_i, d_f, d_g, d_o], axis=1), d_c * f

            frames = (tf.convert_to_tensor(d_outputs), *saved)
            last = (tf.zeros_like(inputs[0]), zeros)
            d_gates, _ = tf.scan(step_back, frames, last, reverse=not reverse)

            # Each `h` went into the gates of the next step.
            read = h[1:] if reverse else h[:-1]
            fed = d_gates[:-1] if reverse else d_gates[1:]
            return d_gates, tf.einsum("tbh,tbg->hg", read, fed)

        return h, gradient

    return loop(inputs, weight)
