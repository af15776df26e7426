"""Functions that combine several features into one."""

import typing

import torch
from torch import Tensor


def gated_linear_unit(x: Tensor, gate: typing.Callable = torch.sigmoid) -> Tensor:
    values, gates = x.chunk(2, dim=-1)
    return values * gate(gates)


def max_of_pieces(x: Tensor, pieces: int) -> Tensor:
    """The maximum of each run of `pieces` features."""
    return x.unflatten(-1, [x.shape[-1] // pieces, pieces]).amax(dim=-1)
