"""Decoding without a search."""

import torch
import torch.nn.functional as F
from torch import Tensor

from codegen.templates.torch.blocks.padding import padding_mask


def ctc_best_path(x: Tensor, lens: Tensor, blank: int) -> tuple[Tensor, Tensor]:
    """x [batch, time, classes] -> labels [batch, time], and how many each row has"""
    best = x.argmax(dim=-1).int()
    previous = F.pad(best, [1, 0], value=blank)[:, :-1]
    is_new = (best != blank) & (best != previous) & padding_mask(best, lens)
    # Each frame adds its label, or zero, to the first free place in its row.
    places = is_new.cumsum(dim=1) - is_new.long()
    labels = torch.zeros_like(best).scatter_add(1, places, is_new * best)
    return labels, is_new.sum(dim=1, dtype=torch.int32)
