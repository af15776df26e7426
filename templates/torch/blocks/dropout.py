"""Dropout."""

import torch
import torch.nn.functional as F
from torch import Tensor

from codegen.templates.torch.blocks.tracing import is_eager_on_cpu


def drop_out(x: Tensor, rate: float, training: bool) -> Tensor:
    """As `F.dropout`. On a CPU random numbers take longest, so one serves four values."""
    if not (training and 0.01 <= rate <= 0.99 and is_eager_on_cpu(x)):
        return F.dropout(x, rate, training)
    numbers = torch.empty([(x.numel() + 3) // 4], dtype=torch.int64)
    bits = numbers.random_(-(2**63), None).view(torch.int16)[: x.numel()]
    dropped = round(rate * 2**16)  # of all patterns of 16 bits
    is_kept = bits.view(x.shape) >= dropped - 2**15
    return x * is_kept.to(x.dtype).mul_(2**16 / (2**16 - dropped))


def shared_dropout(x: Tensor, rate: float, training: bool, shape: list[int]) -> Tensor:
    """`shape` is that of the mask, with a 1 for each axis that shares it."""
    return x * F.dropout(x.new_ones(shape), rate) if training else x
