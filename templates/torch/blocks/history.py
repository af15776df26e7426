"""A loop's steps so far, as a sequence."""

import torch
from torch import Tensor

from codegen.templates.torch.blocks.positions import StepCounter
from codegen.templates.torch.blocks.state import State


class History:
    """Collects a tensor's steps on `axis`, which follows the batch and any beam."""

    @staticmethod
    def start(
        state: State,
        shape: list[int],
        axis: int,
        size: int = 0,
        dtype: torch.dtype | None = None,
    ) -> None:
        StepCounter.start(state, shape[:axis])
        state["steps"] = state.new.zeros([*shape[:axis], size, *shape[axis:]], dtype)

    @staticmethod
    def step(x: Tensor, state: State, grow: bool = False) -> tuple[Tensor, Tensor]:
        """x [*rows, *rest] -> the steps [*rows, so_far, *rest], their number [batch]"""
        position = StepCounter.step(state)  # [*rows]
        axis = position.ndim
        steps = state.prev("steps")
        newest = x.unsqueeze(axis)
        if grow:
            steps = torch.cat([steps, newest], dim=axis)
        else:
            places = torch.arange(steps.shape[axis], device=x.device)
            is_newest = places == position[..., None]
            shape = [*is_newest.shape] + [1] * (x.ndim - axis)
            steps = torch.where(is_newest.reshape(shape), newest, steps)
        state["steps"] = steps
        return steps, (position if axis == 1 else position.amax(dim=1)) + 1
