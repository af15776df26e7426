"""The real frames of a padded batch, for layers that need no others."""

import torch
from torch import Tensor

from codegen.templates.torch.blocks.padding import padding_mask
from codegen.templates.torch.blocks.tracing import is_eager_on_cpu


def pack_frames(x: Tensor, lens: Tensor) -> Tensor:
    """x [batch, time, dim] -> [frames, dim]. Little padding is not worth a copy."""
    frames = x.flatten(0, 1)
    if is_eager_on_cpu(x) and lens.sum() < 0.95 * frames.shape[0]:
        return frames.index_select(0, real_places(x, lens))
    return frames


def unpack_frames(frames: Tensor, x: Tensor, lens: Tensor) -> Tensor:
    """frames [frames, dim] -> [batch, time, dim], padded as `x` is"""
    batch, time, _ = x.shape
    if is_eager_on_cpu(x) and frames.shape[0] < batch * time:
        zeros = frames.new_zeros([batch * time, frames.shape[1]])
        frames = zeros.index_copy_(0, real_places(x, lens), frames)
    return frames.unflatten(0, [batch, time])


def real_places(x: Tensor, lens: Tensor) -> Tensor:
    return torch.nonzero(padding_mask(x, lens).flatten())[:, 0]
