"""Several tensors as one [batch, frames, features], since RASR passes only that."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor


class Slot(NamedTuple):
    """Where a tensor has its batch and its frames, and what else it has."""

    has_batch: bool
    frames_axis: int | None
    sizes: tuple[int, ...]
    dtype: Any


def slot_of(x: Tensor, has_batch: bool, frames_axis: int | None) -> Slot:
    varying = (0 if has_batch else None, frames_axis)
    sizes = tuple(size for axis, size in enumerate(x.shape) if axis not in varying)
    return Slot(has_batch, frames_axis, sizes, x.dtype)


def pack(
    tensors: Sequence[Tensor], slots: Sequence[Slot], rows: int, frames: int
) -> Tensor:
    """A tensor without frames stands in each of them."""
    parts = []
    for x, slot in zip(tensors, slots, strict=True):
        x = x if slot.has_batch else x[None]
        if slot.frames_axis is None:
            x = x[:, None]
        else:
            x = x.movedim(slot.frames_axis + (not slot.has_batch), 1)
        x = x.float().reshape([*x.shape[:2], math.prod(slot.sizes)])
        parts.append(x.expand(rows, frames, -1))
    return torch.cat(parts, dim=-1)


def unpack(packed: Tensor, slots: Sequence[Slot]) -> list[Tensor]:
    tensors = []
    widths = [math.prod(slot.sizes) for slot in slots]
    for x, slot in zip(packed.split(widths, dim=-1), slots, strict=True):
        x = x.reshape([*x.shape[:2], *slot.sizes]).to(slot.dtype)
        if slot.frames_axis is None:
            x = x[:, 0]
        else:
            x = x.movedim(1, slot.frames_axis + (not slot.has_batch))
        tensors.append(x if slot.has_batch else x[0])
    return tensors
