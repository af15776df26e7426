"""Losses. Each gives a sum and a count, so that batches and replicas add up exactly."""

import math
import typing

import torch
import torch.nn.functional as F
from torch import Tensor

from codegen.templates.torch.blocks.elementwise import widened
from codegen.templates.torch.blocks.padding import padding_mask
from codegen.templates.torch.blocks.parameters import Weight
from codegen.templates.torch.blocks.sequence import log_probabilities


class Loss(typing.NamedTuple):
    total: Tensor  # a sum
    count: Tensor  # how many things it is over

    def scaled(self, scale: float) -> "Loss":
        return Loss(scale * self.total, self.count)


def summed_loss(x: Tensor, *lens: Tensor, mask: Tensor | None = None) -> Loss:
    """Sums and counts the real elements. `lens` are those of axis 1, 2, ..."""
    counts = x.new_ones([], dtype=torch.bool) if mask is None else mask
    for axis, lengths in enumerate(lens, 1):
        counts = counts & padding_mask(x, lengths, axis)
    total = torch.where(counts, widened(x), 0.0).sum()
    return Loss(total, counts.expand(x.shape).sum().to(total.dtype))


def loss_of_rows(losses: Tensor, fits: Tensor, counts: Tensor) -> Loss:
    """Sums the `losses` and the `counts` of the rows that fit. All are [batch]."""
    total = torch.where(fits, losses, 0.0).sum()
    return Loss(total, (fits * counts).sum().to(total.dtype))


def zero_unless(mask: Tensor, x: Tensor) -> Tensor:
    """For what goes into a loss: masking its result alone lets NaN into gradients."""
    return torch.where(mask, x, x.new_zeros([]))


def squared_difference(x: Tensor, target: Tensor) -> Tensor:
    return (widened(x) - target).square()


def label_cross_entropy(
    logits: Tensor, labels: Tensor, smoothing: float = 0.0
) -> Tensor:
    """logits [..., classes], labels [...] -> [...]"""
    losses = F.cross_entropy(
        widened(logits).reshape([-1, logits.shape[-1]]),
        labels.long().flatten(),
        reduction="none",
        label_smoothing=smoothing,
    )
    return losses.reshape(labels.shape)


def soft_cross_entropy(
    logits: Tensor, target: Tensor, smoothing: float = 0.0
) -> Tensor:
    """logits [..., classes], probabilities [..., classes] -> [...]"""
    target = (1 - smoothing) * widened(target) + smoothing / logits.shape[-1]
    log_probs = log_probabilities(logits)
    # 0 * log(0) counts as 0.
    is_ruled_out = (target == 0) & (log_probs == -math.inf)
    return -(target * torch.where(is_ruled_out, 0.0, log_probs)).sum(dim=-1)


def weight_decay_loss(
    weights: dict[str, Weight], *paths: str, min_rank: int = 0
) -> Loss:
    """The sum of the squares of the trainable weights under `paths`, or of all."""
    squares = []
    for path, weight in sorted(weights.items()):
        is_listed = not paths or any(f"{path}.".startswith(f"{p}.") for p in paths)
        if is_listed and weight.is_trainable and weight.tensor.ndim >= min_rank:
            squares.append(widened(weight.tensor).square().sum())
    total = torch.stack(squares).sum()
    return Loss(total, total.new_ones([]))
