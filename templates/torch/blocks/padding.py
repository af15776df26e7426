"""Masks and shapes of padded batches. The batch is always axis 0."""

import math
import typing

import torch
from torch import Tensor


def padding_mask(x: Tensor, lens: Tensor, axis: int = 1) -> Tensor:
    """True on the real frames of `x`, in a shape that broadcasts against it."""
    shape = [size if i in (0, axis) else 1 for i, size in enumerate(x.shape)]
    frames = torch.arange(x.shape[axis], device=x.device)
    return (frames < lens[:, None]).reshape(shape)


def zero_padding(x: Tensor, lens: Tensor, axis: int = 1) -> Tensor:
    return x.masked_fill(~padding_mask(x, lens, axis), 0)


def fill_padding(x: Tensor, lens: Tensor, value: float, axis: int = 1) -> Tensor:
    return x.masked_fill(~padding_mask(x, lens, axis), value)


def select_rows(cond: Tensor, then: Tensor, otherwise: Tensor) -> Tensor:
    """The rows of `then` where `cond` [batch] holds, for tensors of any rank."""
    new_axes = [1] * (then.ndim - cond.ndim)
    return torch.where(cond.reshape([*cond.shape, *new_axes]), then, otherwise)


def per_sequence(
    function: typing.Callable, x: Tensor, lens: Tensor, rank: int
) -> Tensor:
    """`function(x, lens)`, with all but the last `rank` axes folded into the batch."""
    outer = x.shape[:-rank]
    lens = lens[:, None].expand(-1, math.prod(outer[1:])).flatten()
    y = function(x.flatten(0, -rank - 1), lens)
    return y.reshape([*outer, *y.shape[1:]])
