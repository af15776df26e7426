"""Work on a long sequence, piece by piece."""

import typing

import torch
from torch import Tensor, nn

from codegen.templates.torch.blocks.recomputing import recompute
from codegen.templates.torch.blocks.tracing import has_values


def values_per_piece(x: Tensor) -> int:
    """What fits a CPU's cache, or else enough to keep a GPU busy."""
    return 2**21 if x.is_cpu else 2**24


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
    layers: list[nn.Module],
    function: typing.Callable,
    pieces: list[Tensor],
    shared: list[Tensor],
) -> Tensor:
    """`function(i, *(x[:, i] for x in pieces), *shared)` for each `i`.

    Gradients run it again. It may use the weights of `layers`.
    """
    owner = nn.ModuleList(layers)
    items = enumerate(zip(*(x.unbind(dim=1) for x in pieces), strict=True))
    results = [recompute(function, i, *own, *shared, owner=owner) for i, own in items]
    return torch.stack(results, dim=1)
