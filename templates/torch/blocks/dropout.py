"""Dropout with a mask that some axes share."""

import torch.nn.functional as F
from torch import Tensor


def shared_dropout(x: Tensor, rate: float, training: bool, shape: list[int]) -> Tensor:
    """`shape` is that of the mask, with a 1 for each axis that shares it."""
    return x * F.dropout(x.new_ones(shape), rate) if training else x
