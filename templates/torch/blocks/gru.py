"""The gated recurrent unit."""

import typing

import torch.nn.functional as F
from torch import Tensor

from codegen.templates.torch.blocks.initializers import zeros_init
from codegen.templates.torch.blocks.parameters import Initializer
from codegen.templates.torch.blocks.recurrence import Named, RecurrentLayer


class Gru(RecurrentLayer):
    """The GRU of cuDNN and PyTorch, which resets the state after its product."""

    num_gates = 3  # reset, update, candidate
    kernel = "gru"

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
        if bias:
            init.add(self, "recurrent_bias", [3 * out_dim], zeros_init)

    def _advance(
        self, states: Named, frame: Named, weight: Tensor
    ) -> tuple[Named, Tensor]:
        recurrent = F.linear(states["h"], weight, self.recurrent_bias)
        x_reset, x_update, x_candidate = frame["gates"].chunk(3, dim=-1)
        h_reset, h_update, h_candidate = recurrent.chunk(3, dim=-1)
        reset = (x_reset + h_reset).sigmoid()
        update = (x_update + h_update).sigmoid()
        candidate = self.nonlinearity(x_candidate + reset * h_candidate)
        h = update * states["h"] + (1 - update) * candidate
        return {"h": h}, h


class ResetBeforeGru(RecurrentLayer):
    """The GRU of Cho et al. 2014, which resets the state before its product."""

    num_gates = 3  # reset, update, candidate

    def _advance(
        self, states: Named, frame: Named, weight: Tensor
    ) -> tuple[Named, Tensor]:
        h = states["h"]
        x_reset, x_update, x_candidate = frame["gates"].chunk(3, dim=-1)
        w_reset, w_update, w_candidate = weight.chunk(3)
        reset = (x_reset + F.linear(h, w_reset)).sigmoid()
        update = (x_update + F.linear(h, w_update)).sigmoid()
        candidate = self.nonlinearity(x_candidate + F.linear(reset * h, w_candidate))
        h = update * h + (1 - update) * candidate
        return {"h": h}, h
