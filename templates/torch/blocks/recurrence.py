"""What recurrent layers share, and the one without gates."""

import typing

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from codegen.templates.torch.blocks.initializers import (
    WeightInit,
    glorot_uniform_init,
    zeros_init,
)
from codegen.templates.torch.blocks.ordering import reverse_frames
from codegen.templates.torch.blocks.padding import padding_mask
from codegen.templates.torch.blocks.parameters import Initializer
from codegen.templates.torch.blocks.slicing import pad_axis
from codegen.templates.torch.blocks.state import State
from codegen.templates.torch.blocks.tracing import (
    has_values,
    is_compiling_gradients,
    traced_scan,
)

# Tensors by name: the states of a recurrent layer, or what it reads in one step.
Named = dict[str, Tensor]


def scan_frames(step: typing.Callable, states: Named, frames: Named) -> Tensor:
    """Stacks `y` from `states, y = step(states, frame)`, along axis 1 of the frames."""
    if torch.compiler.is_compiling():  # a `for` would fix the number of frames

        def step_at(old: Named, index: Tensor) -> tuple:
            """Inductor knows the number of frames only if the step reads them whole."""
            frame = {name: x.index_select(1, index)[:, 0] for name, x in frames.items()}
            return step(old, frame)

        some = next(iter(frames.values()))
        indices = torch.arange(some.shape[1], device=some.device)[:, None]
        _, stacked = traced_scan(step_at, states, indices)
        return stacked.transpose(0, 1)
    steps = []
    for parts in zip(*(x.unbind(dim=1) for x in frames.values()), strict=True):
        states, y = step(states, dict(zip(frames, parts, strict=True)))
        steps.append(y)
    return torch.stack(steps, dim=1)


class RecurrentLayer(nn.Module):
    """x [batch, time, in] -> [batch, time, out]"""

    num_gates: int
    kernel: str | None = None  # PyTorch's function for whole sequences, with `tanh`

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int,
        *,
        cell_dim: int | None = None,
        nonlinearity: typing.Callable = torch.tanh,
        recurrent_weight_dropout: float = 0.0,
        bias: bool = True,
        weight_init: WeightInit = glorot_uniform_init,
        recurrent_init: WeightInit = glorot_uniform_init,
        bias_init: WeightInit = zeros_init,
    ) -> None:
        super().__init__()
        self.out_dim = out_dim
        self.cell_dim = cell_dim or out_dim
        self.nonlinearity = nonlinearity
        self.recurrent_weight_dropout = recurrent_weight_dropout
        gates = self.num_gates * self.cell_dim
        for name in ("weight", "recurrent_weight", "bias", "recurrent_bias"):
            self.register_parameter(name, None)
        init.add(self, "weight", [in_dim, gates], weight_init, axes=(1, 0))
        init.add(
            self, "recurrent_weight", [out_dim, gates], recurrent_init, axes=(1, 0)
        )
        if bias:
            init.add(self, "bias", [gates], bias_init)

    def forward(
        self, x: Tensor, lens: Tensor, reverse: bool = False, training: bool = False
    ) -> Tensor:
        if is_compiling_gradients():
            # Inductor gets the gradients of a `scan` wrong, without a word.
            torch._dynamo.graph_break(msg="a recurrent layer trains outside the graph")
            return torch.compiler.disable(self.forward)(x, lens, reverse, training)
        x = reverse_frames(x, lens) if reverse else x
        weight = self._recurrent_weight(training)
        has_kernel = self.kernel is not None and self.nonlinearity is torch.tanh
        if has_kernel and has_values(x) and x.numel():
            y = self._run_kernel(x, weight)
        else:
            y = self._scan(x, lens, weight, training)
        return reverse_frames(y, lens) if reverse else y

    def start(self, state: State, shape: list[int], training: bool = False) -> None:
        for name, first in self._first_states(shape, training).items():
            state[name] = first
        state.keep("weight", self._recurrent_weight(training))

    def step(self, x: Tensor, state: State, training: bool = False) -> Tensor:
        """x [..., in] -> [..., out]"""
        states = {name: state.prev(name) for name in self._state_sizes(training)}
        frame = self._frames(x, training)
        states, y = self._advance(states, frame, state.kept("weight"))
        for name, value in states.items():
            state[name] = value
        return y

    def _recurrent_weight(self, training: bool) -> Tensor:
        return F.dropout(self.recurrent_weight, self.recurrent_weight_dropout, training)

    def _run_kernel(self, x: Tensor, weight: Tensor) -> Tensor:
        """The padding comes after a row's frames, and so cannot reach them."""
        states = self._first_states([1, x.shape[0]], training=False)
        first = list(states.values()) if len(states) > 1 else states["h"]
        weights = [self.weight, weight]
        for bias in self.bias, self.recurrent_bias:
            weights.append(weight.new_zeros(len(weight)) if bias is None else bias)
        # Many CPUs have no such kernel for autocast's dtypes.
        with torch.autocast("cpu", enabled=False):
            y, *_ = getattr(torch, str(self.kernel))(
                x.to(weight.dtype),
                first,
                weights,
                has_biases=True,
                num_layers=1,
                dropout=0.0,
                train=torch.is_grad_enabled(),
                bidirectional=False,
                batch_first=True,
            )
        return y

    def _scan(self, x: Tensor, lens: Tensor, weight: Tensor, training: bool) -> Tensor:
        x = pad_axis(x, (0, 1))  # with no step, nothing could be stacked
        frames = self._frames(x, training) | {"is_real": padding_mask(x, lens)}

        def step(old: Named, frame: Named) -> tuple:
            """The states stand still in the padding, where they might overflow."""
            new, y = self._advance(old, frame, weight)
            is_real = frame["is_real"]
            states = {name: torch.where(is_real, new[name], old[name]) for name in old}
            return states, torch.where(is_real, y, 0.0)

        first = self._first_states([x.shape[0]], training)
        return scan_frames(step, first, frames)[:, :-1]

    def _state_sizes(self, training: bool) -> dict[str, int]:
        return {"h": self.out_dim}

    def _first_states(self, shape: list[int], training: bool) -> Named:
        sizes = self._state_sizes(training)
        return {name: self.weight.new_zeros([*shape, n]) for name, n in sizes.items()}

    def _frames(self, x: Tensor, training: bool) -> Named:
        """All that a step needs and that does not depend on the states."""
        return {"gates": F.linear(x, self.weight, self.bias)}

    def _advance(
        self, states: Named, frame: Named, weight: Tensor
    ) -> tuple[Named, Tensor]:
        """The next states, and the step's result. `weight` is the recurrent one."""
        raise NotImplementedError


class Rnn(RecurrentLayer):
    """A recurrent layer without gates."""

    num_gates = 1
    kernel = "rnn_tanh"

    def _advance(
        self, states: Named, frame: Named, weight: Tensor
    ) -> tuple[Named, Tensor]:
        h = self.nonlinearity(frame["gates"] + F.linear(states["h"], weight))
        return {"h": h}, h
