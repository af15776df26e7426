"""Decoding without a search."""

import torch
from torch import Tensor

from codegen.templates.torch.blocks.padding import padding_mask


def ctc_best_path(
    x: Tensor, lens: Tensor, blank: int, before: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """x [batch, time, classes] -> labels [batch, time], and how many each row has

    `before` [batch, 1] is the best class of a frame before these.
    """
    best = x.argmax(dim=-1).int()
    first = best.new_full([best.shape[0], 1], blank) if before is None else before
    previous = torch.cat([first, best], dim=1)[:, :-1]
    is_new = (best != blank) & (best != previous) & padding_mask(best, lens)
    # Each frame adds its label, or zero, to the first free place in its row.
    places = is_new.cumsum(dim=1) - is_new.long()
    labels = torch.zeros_like(best).scatter_add(1, places, is_new * best)
    return labels, is_new.sum(dim=1, dtype=torch.int32)
