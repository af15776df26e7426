"""Operations along one axis. They do not see the padding of a dynamic one."""

import math

import torch
from torch import Tensor

from codegen.templates.torch.blocks.elementwise import widened
from codegen.templates.torch.blocks.padding import padding_mask


def last_frame(x: Tensor, lens: Tensor, axis: int = 1) -> Tensor:
    """The last real frame of each sequence, or zero for an empty one."""
    is_last = padding_mask(x, lens, axis) & ~padding_mask(x, lens - 1, axis)
    return x.masked_fill(~is_last, 0).sum(axis).to(x.dtype)


def log_probabilities(x: Tensor, axis: int = -1) -> Tensor:
    """The log-softmax, in at least float32: losses and searches sum many of them."""
    return widened(x).log_softmax(axis)


def masked_softmax(x: Tensor, lens: Tensor, axis: int) -> Tensor:
    """Softmax over the real frames; zero in the padding, and if all are -inf."""
    x, has_mass = softmax_scores(x, lens, axis)
    return torch.where(padding_mask(x, lens, axis) & has_mass, x.softmax(axis), 0.0)


def masked_log_softmax(x: Tensor, lens: Tensor, axis: int) -> Tensor:
    """Log-softmax over the real frames, or -inf if all are; zero in the padding."""
    x, has_mass = softmax_scores(x, lens, axis)
    y = torch.where(has_mass, log_probabilities(x, axis), -math.inf)
    return torch.where(padding_mask(x, lens, axis), y, 0.0)


def softmax_scores(x: Tensor, lens: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    """`x` with -inf in its padding, and which sequences hold anything but -inf.

    The others become zeros, since their softmax and its gradient would be NaN.
    """
    x = torch.where(padding_mask(x, lens, axis), x, -math.inf)
    has_mass = (x != -math.inf).any(axis, keepdim=True)
    return torch.where(has_mass, x, 0.0), has_mass
