"""Reading at positions that differ from row to row."""

import math

import torch
from torch import Tensor


def take_positions(x: Tensor, position: Tensor, axis: int = 1) -> Tensor:
    """x [*rows, n, *rest], position [*rows, *own] -> [*rows, *own, *rest]

    A position that is not below n, or is negative, gives zero.
    """
    rows = math.prod(x.shape[:axis])
    size = x.shape[axis]
    rest = x.shape[axis + 1 :]
    # One table for all rows, whose last entry is zero.
    table = torch.cat([x.flatten(0, axis), x.new_zeros([1, *rest])])

    ones = [1] * (position.ndim - axis)
    row_starts = size * torch.arange(rows, device=x.device)
    row_starts = row_starts.reshape([*x.shape[:axis], *ones])
    is_inside = (position >= 0) & (position < size)
    entries = torch.where(is_inside, row_starts + position, rows * size)
    return table.index_select(0, entries.flatten()).reshape([*entries.shape, *rest])


def is_among(x: Tensor, values: list[int]) -> Tensor:
    return (x[..., None] == torch.tensor(values, device=x.device)).any(dim=-1)
