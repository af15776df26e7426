"""Reductions of real frames. `lens` has the lengths of each axis that is reduced."""

import math

import torch
from torch import Tensor

from codegen.templates.torch.blocks.elementwise import widened
from codegen.templates.torch.blocks.padding import fill_padding, padding_mask
from codegen.templates.torch.blocks.slicing import pad_axis


def lowest_value(x: Tensor) -> float:
    return -math.inf if x.is_floating_point() else torch.iinfo(x.dtype).min


def highest_value(x: Tensor) -> float:
    return math.inf if x.is_floating_point() else torch.iinfo(x.dtype).max


def joint_padding_mask(x: Tensor, lens: dict[int, Tensor]) -> Tensor:
    """True where `x` is within the lengths of all these axes."""
    mask, *others = [padding_mask(x, n, axis) for axis, n in lens.items()]
    for other in others:
        mask = mask & other
    return mask


def with_spare_frames(x: Tensor, axes: list[int]) -> Tensor:
    """`x` with more padding on those of these axes that are empty, as a maximum needs."""
    for axis in axes:
        if x.shape[axis] == 0:
            x = pad_axis(x, (0, 1), axis=axis)
    return x


def mean_of_frames(x: Tensor, lens: dict[int, Tensor]) -> Tensor:
    """The mean of the real frames, or zero if there are none."""
    axes = list(lens)
    real = joint_padding_mask(x, lens)
    total = widened(x).masked_fill(~real, 0).sum(axes)
    return (total / real.sum(axes).clamp(min=1)).to(x.dtype)


def max_of_frames(x: Tensor, lens: dict[int, Tensor]) -> Tensor:
    """The maximum of the real frames, or zero if there are none."""
    axes = list(lens)
    x = with_spare_frames(x, axes)
    real = joint_padding_mask(x, lens)
    y = x.masked_fill(~real, lowest_value(x)).amax(axes)
    return y.masked_fill(~real.any(axes), 0)


def min_of_frames(x: Tensor, lens: dict[int, Tensor]) -> Tensor:
    """The minimum of the real frames, or zero if there are none."""
    axes = list(lens)
    x = with_spare_frames(x, axes)
    real = joint_padding_mask(x, lens)
    y = x.masked_fill(~real, highest_value(x)).amin(axes)
    return y.masked_fill(~real.any(axes), 0)


def log_sum_exp(x: Tensor, axis: int | list[int]) -> Tensor:
    """log(sum(exp(x))). Where that is not finite, its gradient is zero and not NaN."""
    peak = x.detach().amax(axis, keepdim=True)
    shifted = torch.where(peak.isfinite(), x - peak, 0.0)
    return peak.squeeze(axis) + shifted.exp().sum(axis).log()


def logsumexp_of_frames(x: Tensor, lens: dict[int, Tensor]) -> Tensor:
    """log(sum(exp(x))) of the real frames, or zero if there are none."""
    axes = list(lens)
    x = with_spare_frames(x, axes)
    real = joint_padding_mask(x, lens)
    y = log_sum_exp(x.masked_fill(~real, -math.inf), axes)
    return y.masked_fill(~real.any(axes), 0)


def argmax_of_frames(x: Tensor, lens: Tensor, axis: int = 1) -> Tensor:
    """The position of the first largest real frame, or zero if there is none."""
    x = with_spare_frames(x, [axis])
    return fill_padding(x, lens, lowest_value(x), axis).argmax(axis).int()


def argmin_of_frames(x: Tensor, lens: Tensor, axis: int = 1) -> Tensor:
    """The position of the first smallest real frame, or zero if there is none."""
    x = with_spare_frames(x, [axis])
    return fill_padding(x, lens, highest_value(x), axis).argmin(axis).int()
