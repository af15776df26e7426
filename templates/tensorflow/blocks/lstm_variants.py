"""LSTMs with more than the plain one has."""

from __future__ import annotations

import types
import typing

import tensorflow as tf

from codegen.templates.tensorflow.blocks.dropout import Dropout, random_fractions
from codegen.templates.tensorflow.blocks.initializers import (
    glorot_uniform_init,
    ones_init,
    zeros_init,
)
from codegen.templates.tensorflow.blocks.linear import Linear, row_product
from codegen.templates.tensorflow.blocks.lstm import lstm_loop
from codegen.templates.tensorflow.blocks.normalization import LayerNorm
from codegen.templates.tensorflow.blocks.padding import (
    batch_major,
    padding_mask,
    tensor_shape,
)
from codegen.templates.tensorflow.blocks.parameters import Initializer
from codegen.templates.tensorflow.blocks.recurrence import scan_frames
from codegen.templates.tensorflow.blocks.state import State


def lstm_bias_init(
    forget: float, base: typing.Callable = zeros_init
) -> typing.Callable:
    """Makes what `base` does, with `forget` added to the forget gate's quarter."""

    def initialize(shape: list[int], seed: tuple) -> tf.Tensor:
        return base(shape, seed) + tf.repeat([0.0, forget, 0.0, 0.0], shape[0] // 4)

    return initialize


class WeightDropout(Dropout):
    """Dropout on a weight, with one mask for all rows and all steps of a loop."""

    def start(self, state: State, shape: list, training: bool) -> None:
        if training:
            state["seed"] = tf.fill(shape, self.stream.uniform([], 0, 2**30, tf.int32))

    def step(self, weight: tf.Tensor, state: State, training: bool) -> tf.Tensor:
        if not training:
            return weight
        state["seed"] = seeds = state.prev("seed")
        # `stateless_uniform` would make another key of the seed under XLA.
        key, zeros = tf.cast([tf.reduce_max(seeds)], tf.uint64), tf.zeros(2, tf.uint64)
        bits = tf.raw_ops.StatelessRandomUniformFullIntV2(
            shape=weight.shape,
            key=key,
            counter=zeros,
            alg=self.stream.algorithm,
            dtype=tf.uint32,
        )
        return self.drop(weight, bits)


class WeightDroppedLstm(tf.Module):
    """x [batch, time, in] -> [batch, time, out], as in Merity et al. 2018"""

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int,
        *,
        stream: tf.random.Generator,
        recurrent_weight_dropout: float,
        recurrent_init: typing.Callable = glorot_uniform_init,
        **options: typing.Any,
    ) -> None:
        super().__init__()
        self.projection = Linear(init, in_dim, 4 * out_dim, **options)
        self.recurrent_weight = init.weight(
            "recurrent_weight", [out_dim, 4 * out_dim], recurrent_init
        )
        self.dropout = Dropout(stream, recurrent_weight_dropout)

    def __call__(
        self, x: tf.Tensor, lens: tf.Tensor, training: bool, reverse: bool = False
    ) -> tf.Tensor:
        x = tf.pad(x, [[0, 0], [0, 1], [0, 0]])  # a loop needs at least one step
        real = tf.transpose(padding_mask(x, lens), [1, 0, 2])
        inputs = self.projection(tf.transpose(x, [1, 0, 2]))
        # Shut gates hold the state and its gradient at zero throughout the padding.
        inputs += tf.where(real, 0.0, inputs.dtype.min)
        weight = self.dropout(tf.convert_to_tensor(self.recurrent_weight), training)
        return batch_major(lstm_loop(inputs, weight, reverse))


class LstmOptions(types.SimpleNamespace):
    """How an `ExtendedLstm` differs from the plain one."""

    cell_dim: int = 0
    peepholes: bool = False
    cell_clip: float = 0.0
    hidden_clip: float = 0.0
    gate_norm: str = "none"
    cell_norm: str = "none"
    hidden_norm: bool = False
    epsilon: float = 1e-5
    cell_zoneout: float = 0.0
    hidden_zoneout: float = 0.0
    zoneout_result: bool = True
    recurrent_dropout: float = 0.0
    candidate_dropout: float = 0.0
    recurrent_weight_dropout: float = 0.0


class ExtendedLstm(tf.Module):
    """x [batch, time, in] -> [batch, time, out]. `options` are those of `LstmOptions`."""

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int,
        *,
        stream: tf.random.Generator = None,
        nonlinearity: typing.Callable = tf.tanh,
        bias: bool = True,
        weight_init: typing.Callable = glorot_uniform_init,
        recurrent_init: typing.Callable = glorot_uniform_init,
        bias_init: typing.Callable = zeros_init,
        **options: typing.Any,
    ) -> None:
        super().__init__()
        self.options = chosen = LstmOptions(**options)
        self.stream, cell_dim = stream, chosen.cell_dim or out_dim
        self.nonlinearity, self.out_dim, self.cell_dim = nonlinearity, out_dim, cell_dim
        gates = 4 * cell_dim  # input, forget, candidate, output
        self.linear = Linear(init, in_dim, gates, bias=False, weight_init=weight_init)
        self.bias = init.weight("bias", [gates], bias_init) if bias else 0.0
        self.recurrent_weight = init.weight(
            "recurrent_weight", [out_dim, gates], recurrent_init
        )
        self.weight_dropout = WeightDropout(stream, chosen.recurrent_weight_dropout)
        if chosen.cell_dim:
            shape = [cell_dim, out_dim]
            self.projection = init.weight("projection_weight", shape, weight_init)
        if chosen.peepholes:
            self.peepholes = init.weight("peephole_weight", [3, cell_dim], zeros_init)
        if chosen.gate_norm == "separate":
            self.input_scale = init.weight("input_norm.scale", [gates], ones_init)
            self.scale = init.weight("recurrent_norm.scale", [gates], ones_init)
        elif chosen.gate_norm != "none":
            self.scale = init.weight("gate_norm.scale", [gates], ones_init)
        if chosen.cell_norm != "none":
            self.cell_norm = LayerNorm(init / "cell_norm", cell_dim, chosen.epsilon)
        if chosen.hidden_norm:
            self.hidden_norm = LayerNorm(init / "hidden_norm", out_dim, chosen.epsilon)

    def __call__(
        self,
        x: tf.Tensor,
        lens: tf.Tensor,
        training: bool = False,
        reverse: bool = False,
    ) -> tf.Tensor:
        x = tf.pad(x, [[0, 0], [0, 1], [0, 0]])  # a loop needs at least one step
        real = tf.transpose(padding_mask(x, lens), [1, 0, 2])
        frames = self._frames(tf.transpose(x, [1, 0, 2]), training)
        batch = tensor_shape(x)[:1]
        h, c = (tf.zeros([*batch, size]) for size in (self.out_dim, self.cell_dim))
        masks = self._masks(batch, training)
        weight = self.weight_dropout(self.recurrent_weight, training)

        def advance(states: dict, frame: dict) -> dict:
            return self._advance(states["h"], states["c"], frame | masks, weight)

        y = scan_frames(advance, frames, {"h": h, "c": c, "y": h}, real, reverse)["y"]
        return batch_major(y)

    def start(self, state: State, shape: list, training: bool = False) -> None:
        state["h"] = tf.zeros([*shape, self.out_dim])
        state["c"] = tf.zeros([*shape, self.cell_dim])
        for name, mask in self._masks(shape, training).items():
            state[name] = mask
        if self.weight_dropout.rate:
            self.weight_dropout.start(state, shape, training)

    def step(self, x: tf.Tensor, state: State, training: bool = False) -> tf.Tensor:
        """x [..., in] -> [..., out]"""
        frame, weight = self._frames(x, training), self.recurrent_weight
        for name in self._dropouts(training):
            state[name] = frame[name] = state.prev(name)
        if self.weight_dropout.rate:
            weight = self.weight_dropout.step(weight, state, training)
        new = self._advance(state.prev("h"), state.prev("c"), frame, weight)
        state["h"], state["c"] = new["h"], new["c"]
        return new["y"]

    def _dropouts(self, training: bool) -> dict:
        """The rate and the size of each mask that a sequence keeps for all its steps."""
        both = {
            "h_mask": (self.options.recurrent_dropout, self.out_dim),
            "g_mask": (self.options.candidate_dropout, self.cell_dim),
        }
        return {name: pair for name, pair in both.items() if training and pair[0]}

    def _masks(self, shape: list, training: bool) -> dict:
        return {
            name: (1 - self._draw(rate, [*shape, size])) / (1 - rate)
            for name, (rate, size) in self._dropouts(training).items()
        }

    def _draw(self, rate: float, shape: list) -> tf.Tensor:
        return tf.cast(random_fractions(self.stream, shape) < rate, tf.float32)

    def _frames(self, x: tf.Tensor, training: bool) -> dict:
        """All that a step needs and that does not depend on the state."""
        frames, shape = {"gates": self.linear(x)}, tensor_shape(x)[:-1]
        if self.options.gate_norm == "separate":
            frames["gates"] = self._standardized(frames["gates"]) * self.input_scale
        if training and (rate := self.options.cell_zoneout):
            frames["old_c"] = self._draw(rate, [*shape, self.cell_dim])
        if training and (rate := self.options.hidden_zoneout):
            frames["old_h"] = self._draw(rate, [*shape, self.out_dim])
        return frames

    def _standardized(self, x: tf.Tensor) -> tf.Tensor:
        mean, variance = tf.nn.moments(x, [-1], keepdims=True)
        return (x - mean) * tf.math.rsqrt(variance + self.options.epsilon)

    def _gates(self, inputs: tf.Tensor, recurrent: tf.Tensor) -> tf.Tensor:
        if self.options.gate_norm == "none":
            return inputs + recurrent
        if self.options.gate_norm == "separate":
            return inputs + self._standardized(recurrent) * self.scale
        count = 4 if self.options.gate_norm == "per_gate" else 1
        parts = tf.split(inputs + recurrent, count, axis=-1)
        return tf.concat([self._standardized(x) for x in parts], -1) * self.scale

    def _advance(
        self, old_h: tf.Tensor, old_c: tf.Tensor, frame: dict, weight: tf.Tensor
    ) -> dict:
        options = self.options
        read = old_h * frame["h_mask"] if "h_mask" in frame else old_h
        gates = self._gates(frame["gates"], row_product(read, weight)) + self.bias
        i, f, g, o = tf.split(gates, 4, axis=-1)
        if options.peepholes:
            i, f = i + self.peepholes[0] * old_c, f + self.peepholes[1] * old_c
        g = self.nonlinearity(g)
        g = g * frame["g_mask"] if "g_mask" in frame else g
        c = tf.sigmoid(f) * old_c + tf.sigmoid(i) * g
        if options.cell_clip:
            c = tf.clip_by_value(c, -options.cell_clip, options.cell_clip)
        if options.peepholes:
            o += self.peepholes[2] * c
        normalized = c if options.cell_norm == "none" else self.cell_norm(c)
        shown = c if options.cell_norm == "state" else normalized
        c = c if options.cell_norm == "output" else normalized
        h = tf.sigmoid(o) * self.nonlinearity(shown)
        h = row_product(h, self.projection) if options.cell_dim else h
        if options.hidden_clip:
            h = tf.clip_by_value(h, -options.hidden_clip, options.hidden_clip)
        y = h = self.hidden_norm(h) if options.hidden_norm else h
        if options.cell_zoneout:
            c += frame.get("old_c", options.cell_zoneout) * (old_c - c)
        if options.hidden_zoneout:
            h += frame.get("old_h", options.hidden_zoneout) * (old_h - h)
        return {"h": h, "c": c, "y": h if options.zoneout_result else y}
