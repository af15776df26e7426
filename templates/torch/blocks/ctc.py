"""Connectionist temporal classification."""

import math

import torch.nn.functional as F
from torch import Tensor

from codegen.templates.torch.blocks.losses import Loss, loss_of_rows
from codegen.templates.torch.blocks.padding import padding_mask
from codegen.templates.torch.blocks.sequence import log_probabilities


def ctc_loss(
    x: Tensor, lens: Tensor, labels: Tensor, label_lens: Tensor, blank: int
) -> Loss:
    """CTC of logits, counted in labels. A row that has no alignment is left out."""
    is_label = padding_mask(labels, label_lens)
    is_repeat = is_label[:, 1:] & (labels[:, 1:] == labels[:, :-1])
    needed_frames = label_lens + is_repeat.sum(dim=1)
    holds_blank = (is_label & (labels == blank)).any(dim=1)
    fits = (needed_frames <= lens) & ~holds_blank

    log_probs = log_probabilities(x)
    if log_probs.numel() == 0:  # which the kernel refuses
        return loss_of_rows(log_probs.sum(dim=[1, 2]), fits, label_lens)
    if log_probs.requires_grad:
        # For a class that -inf rules out, the kernel gives a slope of NaN and not 0.
        log_probs.register_hook(without_nan)
    losses = F.ctc_loss(
        log_probs.transpose(0, 1),
        F.pad(labels, [0, 1]).long(),  # it needs room for one label
        fits * lens,
        fits * label_lens,
        blank,
        reduction="none",
    )
    return loss_of_rows(losses, fits, label_lens)


def without_nan(x: Tensor) -> Tensor:
    return x.nan_to_num(nan=0.0, posinf=math.inf, neginf=-math.inf)
