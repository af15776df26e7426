"""The LSTM and its variants."""

import typing

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from codegen.templates.torch.blocks.elementwise import widened
from codegen.templates.torch.blocks.initializers import (
    WeightInit,
    glorot_uniform_init,
    zeros_init,
)
from codegen.templates.torch.blocks.normalization import (
    make_layer_norm,
    scaled_and_shifted,
)
from codegen.templates.torch.blocks.parameters import Initializer
from codegen.templates.torch.blocks.recurrence import Named, RecurrentLayer


def lstm_bias_init(forget: float, base: WeightInit = zeros_init) -> WeightInit:
    """Makes what `base` does, with `forget` added to the forget gate's quarter."""

    def initialize(shape: list[int], generator: torch.Generator) -> Tensor:
        added = torch.tensor([0.0, forget, 0.0, 0.0]).repeat_interleave(shape[0] // 4)
        return base(shape, generator) + added

    return initialize


class Lstm(RecurrentLayer):
    """A long short-term memory."""

    num_gates = 4  # input, forget, candidate, output: i, f, g, o
    kernel = "lstm"

    def _state_sizes(self, training: bool) -> dict[str, int]:
        return {"h": self.out_dim, "c": self.out_dim}

    def _advance(
        self, states: Named, frame: Named, weight: Tensor
    ) -> tuple[Named, Tensor]:
        gates = frame["gates"] + F.linear(states["h"], weight)
        i, f, g, o = gates.chunk(4, dim=-1)
        c = f.sigmoid() * states["c"] + i.sigmoid() * g.tanh()
        h = o.sigmoid() * c.tanh()
        return {"h": h, "c": c}, h


def norm_in_step(layer: nn.LayerNorm, x: Tensor, parts: int = 1) -> Tensor:
    """The layer's norm on each of some equal parts of the last axis."""
    pieces = x.unflatten(-1, [parts, x.shape[-1] // parts])
    if torch.compiler.is_compiling():
        # In a `scan`, the kernel's `eps` would be unknown.
        variance, mean = torch.var_mean(widened(pieces), -1, correction=0, keepdim=True)
        pieces = (pieces - mean) * torch.rsqrt(variance + layer.eps)
    else:
        pieces = F.layer_norm(pieces, pieces.shape[-1:], eps=layer.eps)
    return scaled_and_shifted(layer, pieces.flatten(-2))


class ExtendedLstm(RecurrentLayer):
    """An LSTM with any of its variants."""

    num_gates = 4  # input, forget, candidate, output: i, f, g, o

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int,
        *,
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
        weight_init: WeightInit = glorot_uniform_init,
        **options: typing.Any,  # those of `RecurrentLayer`
    ) -> None:
        super().__init__(
            init, in_dim, out_dim, cell_dim=cell_dim, weight_init=weight_init, **options
        )
        self.has_projection = cell_dim is not None
        self.has_peepholes = peepholes
        self.cell_clip = cell_clip
        self.hidden_clip = hidden_clip
        self.gate_norm_kind = gate_norm
        self.cell_norm_kind = cell_norm
        self.zoneouts = {"c": cell_zoneout, "h": hidden_zoneout}
        self.zoneout_result = zoneout_result
        self.dropouts = {"h_mask": recurrent_dropout, "g_mask": candidate_dropout}
        if cell_dim is not None:
            shape = [cell_dim, out_dim]
            init.add(self, "projection_weight", shape, weight_init, axes=(1, 0))
        if peepholes:
            init.add(self, "peephole_weight", [3, self.cell_dim], zeros_init)

        def norm(name: str, dim: int, bias: bool) -> nn.LayerNorm:
            return make_layer_norm(init / name, dim, epsilon=epsilon, bias=bias)

        gates = 4 * self.cell_dim
        if gate_norm == "separate":
            self.input_norm = norm("input_norm", gates, bias=False)
            self.recurrent_norm = norm("recurrent_norm", gates, bias=False)
        elif gate_norm != "none":
            self.gate_norm = norm("gate_norm", gates, bias=False)
        if cell_norm != "none":
            self.cell_norm = norm("cell_norm", self.cell_dim, bias=True)
        self.has_hidden_norm = hidden_norm
        if hidden_norm:
            self.hidden_norm = norm("hidden_norm", out_dim, bias=True)

    def _state_sizes(self, training: bool) -> dict[str, int]:
        """A sequence keeps its dropout masks for all steps, so they are states too."""
        sizes = {"h": self.out_dim, "c": self.cell_dim}
        for name, size in ("h_mask", self.out_dim), ("g_mask", self.cell_dim):
            if training and self.dropouts[name]:
                sizes[name] = size
        return sizes

    def _first_states(self, shape: list[int], training: bool) -> Named:
        states = super()._first_states(shape, training)
        for name, rate in self.dropouts.items():
            if name in states:
                states[name] = F.dropout(torch.ones_like(states[name]), rate)
        return states

    def _frames(self, x: Tensor, training: bool) -> Named:
        frames = {"gates": F.linear(x, self.weight)}
        if self.gate_norm_kind == "separate":
            frames["gates"] = self.input_norm(frames["gates"])
        for name, size in ("c", self.cell_dim), ("h", self.out_dim):
            if training and self.zoneouts[name]:
                draws = torch.rand([*x.shape[:-1], size], device=x.device)
                frames[f"keeps_{name}"] = draws < self.zoneouts[name]
        return frames

    def _advance(
        self, states: Named, frame: Named, weight: Tensor
    ) -> tuple[Named, Tensor]:
        read = states["h"] * states.get("h_mask", 1)
        gates = self._gates(frame["gates"], F.linear(read, weight))
        if self.bias is not None:
            gates = gates + self.bias
        i, f, g, o = gates.chunk(4, dim=-1)
        c = self._next_cell(states, i, f, g)
        if self.has_peepholes:
            o = o + self.peephole_weight[2] * c

        # The norm is for the state, for what the output gate shows, or for both.
        normalized = (
            c if self.cell_norm_kind == "none" else norm_in_step(self.cell_norm, c)
        )
        shown = c if self.cell_norm_kind == "state" else normalized
        c = c if self.cell_norm_kind == "output" else normalized
        y = self._output(o, shown)

        # Outside training, zoneout keeps its share of each old value.
        new = {"h": y, "c": c}
        for name, rate in self.zoneouts.items():
            if rate:
                share = frame.get(f"keeps_{name}", rate)
                new[name] = new[name] + share * (states[name] - new[name])
        return states | new, new["h"] if self.zoneout_result else y

    def _gates(self, inputs: Tensor, recurrent: Tensor) -> Tensor:
        if self.gate_norm_kind == "none":
            return inputs + recurrent
        if self.gate_norm_kind == "separate":
            return inputs + norm_in_step(self.recurrent_norm, recurrent)
        parts = 4 if self.gate_norm_kind == "per_gate" else 1
        return norm_in_step(self.gate_norm, inputs + recurrent, parts)

    def _next_cell(self, states: Named, i: Tensor, f: Tensor, g: Tensor) -> Tensor:
        old_c = states["c"]
        if self.has_peepholes:
            i = i + self.peephole_weight[0] * old_c
            f = f + self.peephole_weight[1] * old_c
        candidate = self.nonlinearity(g) * states.get("g_mask", 1)
        c = f.sigmoid() * old_c + i.sigmoid() * candidate
        return c.clamp(-self.cell_clip, self.cell_clip) if self.cell_clip else c

    def _output(self, o: Tensor, c: Tensor) -> Tensor:
        h = o.sigmoid() * self.nonlinearity(c)
        if self.has_projection:
            h = F.linear(h, self.projection_weight)
        if self.hidden_clip:
            h = h.clamp(-self.hidden_clip, self.hidden_clip)
        return norm_in_step(self.hidden_norm, h) if self.has_hidden_norm else h
