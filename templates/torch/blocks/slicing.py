"""Cropping, padding and joining sequences."""

import torch
from torch import Tensor

from codegen.templates.torch.blocks.selection import take_positions


def pad_axis(
    x: Tensor, padding: tuple[int, int], value: Tensor | float = 0, axis: int = 1
) -> Tensor:
    """`x` with this many frames of `value` before and after `axis`."""

    def frames(count: int) -> Tensor:
        shape = [count if i == axis else size for i, size in enumerate(x.shape)]
        return x.new_empty(shape).fill_(value)

    before, after = padding
    return torch.cat([frames(before), x, frames(after)], dim=axis)


def fit_axis(x: Tensor, size: int, axis: int = 1, fill: Tensor | float = 0) -> Tensor:
    """`x` with `size` frames on an axis: cropped, or padded with `fill`."""
    if torch.compiler.is_compiling() or x.shape[axis] < size:
        x = pad_axis(x, (0, size), fill, axis)
    return x.narrow(axis, 0, size)


def final_frames(x: Tensor, lens: Tensor, count: int) -> Tensor:
    """The last `count` frames of each sequence, or all of a shorter one."""
    frame = torch.arange(min(count, x.shape[1]), device=x.device)
    return take_positions(x, (lens - count).clamp(min=0)[:, None] + frame)


def every_nth_frame(x: Tensor, step: int, axis: int = 1) -> Tensor:
    return x[(slice(None),) * axis + (slice(None, None, step),)]


def sliding_windows(x: Tensor, size: int, stride: int = 1, axis: int = 1) -> Tensor:
    """`x` with `axis` cut into [windows, size]."""
    count = max((x.shape[axis] - size) // stride + 1, 0)
    if torch.compiler.is_compiling() or count == 0:
        x = pad_axis(x, (0, size), axis=axis)  # `unfold` needs one window
    return x.unfold(axis, size, stride).narrow(axis, 0, count).movedim(-1, axis + 1)


def join_sequences(parts: list[Tensor], lens: list[Tensor | None]) -> Tensor:
    """Each row's sequences, one after the other. A part without `lens` is all real."""
    x = torch.cat(parts, dim=1)
    frame = torch.arange(x.shape[1], device=x.device)
    position = frame  # where each frame of the result is in `x`
    end = 0
    for part, part_lens in zip(parts[:-1], lens[:-1], strict=True):
        size = part.shape[1]
        length = size if part_lens is None else part_lens[:, None]
        end = end + length
        position = position + (frame >= end) * (size - length)  # skips the padding
    return take_positions(x, position)
