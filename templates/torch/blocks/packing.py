"""The real frames of a padded batch, for layers that need no others."""

import torch
from torch import Tensor

from codegen.templates.torch.blocks.padding import padding_mask
from codegen.templates.torch.blocks.tracing import is_eager_on_cpu


class RealFrames:
    """Where x [batch, time, dim] has no padding. Little padding is not worth a copy."""

    def __init__(self, x: Tensor, lens: Tensor) -> None:
        self.batch, self.time, _ = x.shape
        self.places = None
        if is_eager_on_cpu(x) and lens.sum() < 0.95 * self.batch * self.time:
            self.places = torch.nonzero(padding_mask(x, lens).flatten())[:, 0]

    def pack(self, x: Tensor) -> Tensor:
        """[batch, time, dim] -> [frames, dim]"""
        frames = x.flatten(0, 1)
        return frames if self.places is None else frames.index_select(0, self.places)

    def unpack(self, frames: Tensor) -> Tensor:
        """[frames, dim] -> [batch, time, dim]"""
        if self.places is not None:
            zeros = frames.new_zeros([self.batch * self.time, frames.shape[1]])
            frames = zeros.index_copy_(0, self.places, frames)
        return frames.unflatten(0, [self.batch, self.time])
