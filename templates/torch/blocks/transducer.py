"""The full sum over the paths through a transducer's lattice."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from codegen.templates.torch.blocks.elementwise import log_add_exp
from codegen.templates.torch.blocks.losses import Loss, loss_of_rows
from codegen.templates.torch.blocks.padding import fill_padding, padding_mask
from codegen.templates.torch.blocks.sequence import log_probabilities


def transducer_moves(x: Tensor, labels: Tensor, blank: int) -> Tensor:
    """logits [batch, time, state, classes] -> [batch, time, state, 2]

    The log-probabilities of the blank and of the next label. A state is the number of
    labels so far.
    """
    next_label = F.pad(labels, [0, 1]).long()
    wanted = torch.stack([torch.full_like(next_label, blank), next_label], dim=-1)
    return log_probabilities(x).gather(3, wanted[:, None].expand([*x.shape[:3], 2]))


def transducer_loss(
    moves: Tensor,  # [batch, time, state, 2]
    lens: Tensor,
    labels: Tensor,
    label_lens: Tensor,
    blank: int,
    monotonic: bool = False,
) -> Loss:
    """The full sum, counted in labels. A row without a path is left out."""
    holds_blank = padding_mask(labels, label_lens) & (labels == blank)
    needed_frames = label_lens if monotonic else label_lens.clamp(max=1)
    fits = (needed_frames <= lens) & ~holds_blank.any(dim=1)

    stay, emit = moves.unbind(dim=-1)  # [batch, time, state]
    emit = fill_padding(emit, lens, -math.inf)
    if not monotonic:
        # A label takes no frame, so step n holds the cells with frame + state = n.
        stay = skew_lattice(stay)
        emit = skew_lattice(emit)
        lens = lens + label_lens
    scores = sum_over_paths(stay, emit, steps=lens)
    losses = -scores.gather(1, label_lens.long()[:, None])[:, 0]
    return loss_of_rows(losses, fits, label_lens)


def sum_over_paths(stay: Tensor, emit: Tensor, steps: Tensor) -> Tensor:
    """The log-probability of each state [batch, state], after a row's `steps`.

    `stay` and `emit` [batch, step, state] are those of keeping a state and leaving it.
    """
    # An empty sum gives zeros, and a gradient even if no step follows.
    scores = stay[:, :0].sum(dim=1)
    scores = F.pad(scores[:, :1], [0, scores.shape[1] - 1], value=-math.inf)
    moves = zip(stay.unbind(dim=1), emit.unbind(dim=1), strict=True)
    for i, (staying, emitting) in enumerate(moves):
        arrived = F.pad(scores + emitting, [1, 0], value=-math.inf)[:, :-1]
        moved = log_add_exp(scores + staying, arrived)
        scores = torch.where(i < steps[:, None], moved, scores)
    return scores


def skew_lattice(x: Tensor) -> Tensor:
    """[batch, time, state] -> [batch, time + state, state], column s delayed by s."""
    _, frames, states = x.shape
    steps = frames + states
    columns = F.pad(x.transpose(1, 2), [0, states + 1], value=-math.inf)
    # Read with one place less in each, every column starts one step later.
    flat = columns.flatten(1)[:, : states * steps]
    return flat.unflatten(1, [states, steps]).transpose(1, 2)
