"""Work on a long sequence, piece by piece."""

import typing

import torch
from torch import Tensor, nn

from codegen.templates.torch.blocks.recomputing import recompute
from codegen.templates.torch.blocks.tracing import has_values


def if_long(
    x: Tensor,
    most_frames: int,
    is_random: bool,
    in_pieces: typing.Callable,
    at_once: typing.Callable,
) -> Tensor:
    """A traced graph cannot count the pieces. Random numbers may be drawn in any order."""
    is_long = has_values(x) and not torch.jit.is_tracing() and x.shape[1] > most_frames
    return in_pieces() if is_long else at_once()


def map_recomputing(
    owner: nn.Module, function: typing.Callable, pieces: Tensor, *shared: Tensor
) -> Tensor:
    """`function(i, pieces[:, i], *shared)` for each `i`, which gradients run again."""
    items = enumerate(pieces.unbind(dim=1))
    results = [recompute(function, *item, *shared, owner=owner) for item in items]
    return torch.stack(results, dim=1)
