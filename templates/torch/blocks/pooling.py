"""Pooling along one axis. `lens` is None where that axis is static."""

import math

import torch
from torch import Tensor

from codegen.templates.torch.blocks.elementwise import widened
from codegen.templates.torch.blocks.slicing import pad_axis, sliding_windows


def max_pool(
    x: Tensor,
    lens: Tensor | None,
    *,
    size: int,
    stride: int | None = None,
    padding: tuple[int, int] = (0, 0),
    axis: int = 1,
) -> Tensor:
    """The maximum of the real frames in each window, or zero if it has none."""
    windows, real = pooling_windows(x, lens, size, stride or size, padding, axis)
    largest = windows.masked_fill(~real, -math.inf).amax(axis + 1)
    return largest.masked_fill(~real.any(axis + 1), 0)


def average_pool(
    x: Tensor,
    lens: Tensor | None,
    *,
    size: int,
    stride: int | None = None,
    padding: tuple[int, int] = (0, 0),
    axis: int = 1,
) -> Tensor:
    """The mean of the real frames in each window, or zero if it has none."""
    windows, real = pooling_windows(x, lens, size, stride or size, padding, axis)
    total = widened(windows).masked_fill(~real, 0).sum(axis + 1)
    return (total / real.sum(axis + 1).clamp(min=1)).to(x.dtype)


def pooling_windows(
    x: Tensor,
    lens: Tensor | None,
    size: int,
    stride: int,
    padding: tuple[int, int],
    axis: int,
) -> tuple[Tensor, Tensor]:
    """`x` with `axis` cut into [windows, size], and a mask of its real frames."""
    windows = sliding_windows(pad_axis(x, padding, axis=axis), size, stride, axis)

    # Where each element of each window stood before the padding was added.
    starts = stride * torch.arange(windows.shape[axis], device=x.device) - padding[0]
    position = starts[:, None] + torch.arange(size, device=x.device)
    position = position[(None,) * axis + (...,) + (None,) * (x.ndim - axis - 1)]
    end = x.shape[axis] if lens is None else lens.reshape([-1] + [1] * x.ndim)
    return windows, (position >= 0) & (position < end)
