"""LSTMs with more than the plain one has."""

from __future__ import annotations

import typing

import tensorflow as tf

from codegen.templates.tensorflow.blocks.dropout import Dropout, random_fractions
from codegen.templates.tensorflow.blocks.initializers import (
    WeightInit,
    glorot_uniform_init,
    ones_init,
    zeros_init,
)
from codegen.templates.tensorflow.blocks.linear import Linear, row_product
from codegen.templates.tensorflow.blocks.lstm import Lstm
from codegen.templates.tensorflow.blocks.normalization import LayerNorm
from codegen.templates.tensorflow.blocks.padding import Size, tensor_shape
from codegen.templates.tensorflow.blocks.parameters import Initializer
from codegen.templates.tensorflow.blocks.recurrence import (
    batch_major,
    scan_frames,
    time_major,
)
from codegen.templates.tensorflow.blocks.state import State


def lstm_bias_init(forget: float, base: WeightInit = zeros_init) -> WeightInit:
    """Makes what `base` does, with `forget` added to the forget gate's quarter."""

    def initialize(shape: list[int], seed: tuple[int, int]) -> tf.Tensor:
        return base(shape, seed) + tf.repeat([0.0, forget, 0.0, 0.0], shape[0] // 4)

    return initialize


class WeightDropout(Dropout):
    """Dropout on a weight, with one mask for all rows and all steps of a loop."""

    def start(self, state: State, shape: list[Size], training: bool) -> None:
        if training:
            seed = self.stream.uniform([], 0, 2**30, tf.int32)
            state["seed"] = tf.fill(shape, seed)

    def step(self, weight: tf.Tensor, state: State, training: bool) -> tf.Tensor:
        if not training:
            return weight
        seeds = state.prev("seed")
        state["seed"] = seeds
        # `stateless_uniform` would make another key of the seed under XLA.
        bits = tf.raw_ops.StatelessRandomUniformFullIntV2(
            shape=weight.shape,
            key=tf.cast([tf.reduce_max(seeds)], tf.uint64),
            counter=tf.zeros(2, tf.uint64),
            alg=self.stream.algorithm,
            dtype=tf.uint32,
        )
        return self.drop(weight, bits)


class WeightDroppedLstm(Lstm):
    """An LSTM with dropout on its recurrent weight, as in Merity et al. 2018."""

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int,
        *,
        stream: tf.random.Generator,
        recurrent_weight_dropout: float,
        **options: typing.Any,  # those of `Lstm`
    ) -> None:
        super().__init__(init, in_dim, out_dim, **options)
        self.dropout = Dropout(stream, recurrent_weight_dropout)

    def __call__(
        self,
        x: tf.Tensor,
        lens: tf.Tensor,
        reverse: bool = False,
        training: bool = False,
    ) -> tf.Tensor:
        weight = self.dropout(tf.convert_to_tensor(self.recurrent_weight), training)
        return self._run(x, lens, weight, reverse)


class ExtendedLstm(tf.Module):
    """x [batch, time, in] -> [batch, time, out], with any of the LSTM's variants"""

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int,
        *,
        stream: tf.random.Generator | None = None,
        nonlinearity: typing.Callable = tf.tanh,
        cell_dim: int | None = None,  # if given, the cell is projected to `out_dim`
        peepholes: bool = False,
        cell_clip: float | None = None,
        hidden_clip: float | None = None,
        gate_norm: str = "none",
        cell_norm: str = "none",
        hidden_norm: bool = False,
        epsilon: float = 1e-5,
        cell_zoneout: float = 0.0,
        hidden_zoneout: float = 0.0,
        zoneout_result: bool = True,
        recurrent_dropout: float = 0.0,
        candidate_dropout: float = 0.0,
        recurrent_weight_dropout: float = 0.0,
        bias: bool = True,
        weight_init: WeightInit = glorot_uniform_init,
        recurrent_init: WeightInit = glorot_uniform_init,
        bias_init: WeightInit = zeros_init,
    ) -> None:
        super().__init__()
        self.out_dim = out_dim
        self.cell_dim = cell_dim or out_dim
        self.stream = stream
        self.nonlinearity = nonlinearity
        self.cell_clip = cell_clip
        self.hidden_clip = hidden_clip
        self.gate_norm_kind = gate_norm
        self.cell_norm_kind = cell_norm
        self.epsilon = epsilon
        self.cell_zoneout = cell_zoneout
        self.hidden_zoneout = hidden_zoneout
        self.zoneout_result = zoneout_result
        self.recurrent_dropout = recurrent_dropout
        self.candidate_dropout = candidate_dropout
        self.weight_dropout = WeightDropout(stream, recurrent_weight_dropout)

        gates = 4 * self.cell_dim  # input, forget, candidate, output: i, f, g, o
        self.linear = Linear(init, in_dim, gates, bias=False, weight_init=weight_init)
        self.bias = init.weight("bias", [gates], bias_init) if bias else 0.0
        self.recurrent_weight = init.weight(
            "recurrent_weight", [out_dim, gates], recurrent_init
        )
        self.projection = None
        if cell_dim:
            shape = [cell_dim, out_dim]
            self.projection = init.weight("projection_weight", shape, weight_init)
        self.peepholes = None
        if peepholes:
            shape = [3, self.cell_dim]
            self.peepholes = init.weight("peephole_weight", shape, zeros_init)
        if gate_norm == "separate":
            self.input_scale = init.weight("input_norm.scale", [gates], ones_init)
            self.scale = init.weight("recurrent_norm.scale", [gates], ones_init)
        elif gate_norm != "none":
            self.scale = init.weight("gate_norm.scale", [gates], ones_init)
        if cell_norm != "none":
            self.cell_norm = LayerNorm(
                init / "cell_norm", self.cell_dim, epsilon=epsilon
            )
        self.hidden_norm = None
        if hidden_norm:
            self.hidden_norm = LayerNorm(init / "hidden_norm", out_dim, epsilon=epsilon)

    def __call__(
        self,
        x: tf.Tensor,
        lens: tf.Tensor,
        reverse: bool = False,
        training: bool = False,
    ) -> tf.Tensor:
        x, real = time_major(x, lens)
        batch = tensor_shape(x)[1]
        frames = self._frames(x, training)
        masks = self._masks([batch], training)
        weight = self.weight_dropout(self.recurrent_weight, training)

        def advance(states: dict[str, tf.Tensor], frame: dict[str, tf.Tensor]) -> dict:
            return self._advance(states["h"], states["c"], frame | masks, weight)

        h = tf.zeros([batch, self.out_dim])
        first = {"h": h, "c": tf.zeros([batch, self.cell_dim]), "y": h}
        return batch_major(scan_frames(advance, frames, first, real, reverse)["y"])

    def start(self, state: State, shape: list[Size], training: bool = False) -> None:
        state["h"] = tf.zeros([*shape, self.out_dim])
        state["c"] = tf.zeros([*shape, self.cell_dim])
        for name, mask in self._masks(shape, training).items():
            state[name] = mask
        if self.weight_dropout.rate:
            self.weight_dropout.start(state, shape, training)

    def step(self, x: tf.Tensor, state: State, training: bool = False) -> tf.Tensor:
        """x [..., in] -> [..., out]"""
        frame = self._frames(x, training)
        for name in self._dropouts(training):
            frame[name] = state.prev(name)
            state[name] = frame[name]
        weight = self.recurrent_weight
        if self.weight_dropout.rate:
            weight = self.weight_dropout.step(weight, state, training)
        new = self._advance(state.prev("h"), state.prev("c"), frame, weight)
        state["h"] = new["h"]
        state["c"] = new["c"]
        return new["y"]

    def _dropouts(self, training: bool) -> dict[str, tuple[float, int]]:
        """The rate and the size of each mask that a sequence keeps for all steps."""
        dropouts = {}
        if training and self.recurrent_dropout:
            dropouts["h_mask"] = (self.recurrent_dropout, self.out_dim)
        if training and self.candidate_dropout:
            dropouts["g_mask"] = (self.candidate_dropout, self.cell_dim)
        return dropouts

    def _masks(self, shape: list[Size], training: bool) -> dict[str, tf.Tensor]:
        return {
            name: (1 - self._draw(rate, [*shape, size])) / (1 - rate)
            for name, (rate, size) in self._dropouts(training).items()
        }

    def _draw(self, rate: float, shape: list[Size]) -> tf.Tensor:
        """Ones with the probability `rate`, and else zeros."""
        return tf.cast(random_fractions(self.stream, shape) < rate, tf.float32)

    def _frames(self, x: tf.Tensor, training: bool) -> dict[str, tf.Tensor]:
        """All that a step needs and that does not depend on the state."""
        shape = tensor_shape(x)[:-1]
        frames = {"gates": self.linear(x)}
        if self.gate_norm_kind == "separate":
            frames["gates"] = self._standardized(frames["gates"]) * self.input_scale
        if training and self.cell_zoneout:
            frames["keeps_c"] = self._draw(self.cell_zoneout, [*shape, self.cell_dim])
        if training and self.hidden_zoneout:
            frames["keeps_h"] = self._draw(self.hidden_zoneout, [*shape, self.out_dim])
        return frames

    def _standardized(self, x: tf.Tensor) -> tf.Tensor:
        mean, variance = tf.nn.moments(x, [-1], keepdims=True)
        return (x - mean) * tf.math.rsqrt(variance + self.epsilon)

    def _gates(self, inputs: tf.Tensor, recurrent: tf.Tensor) -> tf.Tensor:
        if self.gate_norm_kind == "none":
            return inputs + recurrent
        if self.gate_norm_kind == "separate":
            return inputs + self._standardized(recurrent) * self.scale
        count = 4 if self.gate_norm_kind == "per_gate" else 1
        parts = tf.split(inputs + recurrent, count, axis=-1)
        return tf.concat([self._standardized(x) for x in parts], axis=-1) * self.scale

    def _advance(
        self,
        old_h: tf.Tensor,
        old_c: tf.Tensor,
        frame: dict[str, tf.Tensor],
        weight: tf.Tensor,
    ) -> dict[str, tf.Tensor]:
        """The next states `h` and `c`, and the step's result `y`."""
        read = old_h * frame["h_mask"] if "h_mask" in frame else old_h
        gates = self._gates(frame["gates"], row_product(read, weight)) + self.bias
        i, f, g, o = tf.split(gates, 4, axis=-1)
        c = self._next_cell(old_c, i, f, g, frame.get("g_mask"))
        if self.peepholes is not None:
            o += self.peepholes[2] * c

        # The norm is for the state, for what the output gate shows, or for both.
        normalized = c if self.cell_norm_kind == "none" else self.cell_norm(c)
        shown = c if self.cell_norm_kind == "state" else normalized
        c = c if self.cell_norm_kind == "output" else normalized
        y = self._output(o, shown)

        # Outside training, zoneout keeps its share of each old value.
        h = y
        if self.cell_zoneout:
            c += frame.get("keeps_c", self.cell_zoneout) * (old_c - c)
        if self.hidden_zoneout:
            h += frame.get("keeps_h", self.hidden_zoneout) * (old_h - h)
        return {"h": h, "c": c, "y": h if self.zoneout_result else y}

    def _next_cell(
        self,
        old_c: tf.Tensor,
        i: tf.Tensor,
        f: tf.Tensor,
        g: tf.Tensor,
        candidate_mask: tf.Tensor | None,
    ) -> tf.Tensor:
        if self.peepholes is not None:
            i += self.peepholes[0] * old_c
            f += self.peepholes[1] * old_c
        candidate = self.nonlinearity(g)
        if candidate_mask is not None:
            candidate *= candidate_mask
        c = tf.sigmoid(f) * old_c + tf.sigmoid(i) * candidate
        if self.cell_clip:
            c = tf.clip_by_value(c, -self.cell_clip, self.cell_clip)
        return c

    def _output(self, o: tf.Tensor, c: tf.Tensor) -> tf.Tensor:
        h = tf.sigmoid(o) * self.nonlinearity(c)
        if self.projection is not None:
            h = row_product(h, self.projection)
        if self.hidden_clip:
            h = tf.clip_by_value(h, -self.hidden_clip, self.hidden_clip)
        return self.hidden_norm(h) if self.hidden_norm else h
