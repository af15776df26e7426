"""Reversals and running sums."""

import torch
from torch import Tensor

from codegen.templates.torch.blocks.inputs import check_all
from codegen.templates.torch.blocks.slicing import pad_axis
from codegen.templates.torch.blocks.state import State


def reverse_frames(x: Tensor, lens: Tensor, axis: int = 1) -> Tensor:
    """`x` with the first `lens` frames reversed. It starts with the axes of `lens`."""
    lens = lens.reshape([*lens.shape, *[1] * (x.ndim - lens.ndim)])
    frame = torch.arange(x.shape[axis], device=x.device)
    frame = frame.reshape([x.shape[axis], *[1] * (x.ndim - axis - 1)])
    mirrored = torch.where(frame < lens, lens - 1 - frame, frame)
    return x.gather(axis, mirrored.expand(x.shape))


def reverse_prefix(
    name: str, x: Tensor, counts: Tensor, limit: Tensor | int, axis: int = 1
) -> Tensor:
    """`x` with its first `counts` frames reversed, after a check that it has them."""
    problem = f"{name}: lengths must be between 0 and the length of the axis"
    check_all((counts >= 0) & (counts <= limit), problem)
    return reverse_frames(x, counts, axis)


def running_sums(
    x: Tensor, axis: int, exclusive: bool = False, reverse: bool = False
) -> Tensor:
    axis %= x.ndim
    if reverse:
        x = x.flip(axis)
    if exclusive:
        x = pad_axis(x, (1, 0), axis=axis).narrow(axis, 0, x.shape[axis])
    y = x.cumsum(axis, dtype=None if x.is_floating_point() else x.dtype)
    return y.flip(axis) if reverse else y


class RunningSum:
    """A cumulative sum along the steps of a loop."""

    @staticmethod
    def start(state: State, shape: list[int], dtype: torch.dtype | None = None) -> None:
        state["sum"] = state.new.zeros(shape, dtype)

    @staticmethod
    def step(x: Tensor, state: State, exclusive: bool = False) -> Tensor:
        before = state.prev("sum")
        after = before + x
        state["sum"] = after
        return before if exclusive else after
