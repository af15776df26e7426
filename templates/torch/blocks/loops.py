"""Loops over steps."""

import typing

import torch
from torch import Tensor

from codegen.templates.torch.blocks.inputs import check_all
from codegen.templates.torch.blocks.padding import select_rows
from codegen.templates.torch.blocks.slicing import fit_axis
from codegen.templates.torch.blocks.state import State
from codegen.templates.torch.blocks.tracing import has_values


class Loop:
    """Gives `i, state` for each `i` below `size`, and stacks what the steps hand in.

    Afterwards `first_state` has the last values.
    """

    def __init__(
        self, first_state: State, lens: Tensor, size: int, reverse: bool = False
    ) -> None:
        self.state = self.first_state = first_state
        self.lens = lens
        self.size = size
        self.reverse = reverse
        self.steps: list[dict[str, Tensor]] = []

    def __iter__(self) -> typing.Iterator[tuple[int, State]]:
        tensors = self.state.next
        indices = range(max(self.size, 1))  # with no step, nothing could be stacked
        for i in reversed(indices) if self.reverse else indices:
            self.i = i
            self.state = self.state.for_step(tensors, running=i < self.lens)
            yield i, self.state
            if self._is_over():
                return
            # A row that has ended keeps its state.
            tensors = {
                name: select_rows(self.state.running, self.state.next.get(name, x), x)
                for name, x in tensors.items()
            }
        self.first_state.next = tensors

    def end_step(self, results: dict[str, Tensor]) -> None:
        self.steps.append(results)

    def results(self) -> typing.Any:
        """Steps of [batch, ...] -> [batch, size, ...], by name"""
        steps = self.steps[::-1] if self.reverse else self.steps
        stacked = {}
        for name in steps[0]:
            frames = torch.stack([step[name] for step in steps], dim=1)
            stacked[name] = fit_axis(frames, self.size, axis=1)
        return stacked

    def _is_over(self) -> bool:
        return False


class EndingLoop(Loop):
    """A loop whose steps say which rows end with them. It stops once all have."""

    def __init__(self, first_state: State, max_steps: Tensor, size: int) -> None:
        super().__init__(first_state, max_steps.clamp(min=0), size)

    def end_rows(self, ends: Tensor) -> None:
        self.lens = self.lens.masked_fill(self.state.running & ends, self.i + 1)

    def results(self) -> tuple[dict[str, Tensor], Tensor]:
        """The stacked steps, and how many each row has."""
        return super().results(), self.lens

    def _is_over(self) -> bool:
        return has_values(self.lens) and not (self.i + 1 < self.lens).any()


def run_steps(step: typing.Callable, state: State, x: Tensor, lens: Tensor) -> Tensor:
    """Stacks `step(frame, state)` along axis 1."""
    frames = unstack_steps(x, x.shape[1])
    loop = Loop(state, lens, x.shape[1])
    for i, now in loop:
        loop.end_step({"y": step(frames[i], now)})
    return loop.results()["y"]


def check_long_enough(x: Tensor, valid: Tensor, layer: str, dim: str) -> Tensor:
    problem = f"{layer}: {dim} is shorter than the loop; `fill` reads past its end"
    check_all(valid, problem)
    return x


def unstack_steps(x: Tensor, size: int, axis: int = 1) -> tuple[Tensor, ...]:
    """The frames of an axis, with one for each of `size` steps."""
    return fit_axis(x, max(size, 1), axis).unbind(axis)


def step_of(x: Tensor, i: int) -> Tensor:
    """[time, ...] -> frame `i`, or zeros if there is none."""
    return x[i] if i < x.shape[0] else x.new_zeros(x.shape[1:])


def shift_right(x: Tensor, first: Tensor | float) -> Tensor:
    """[batch, time, ...] -> each step's previous frame, with `first` before them all."""
    batch, _, *others = x.shape
    if isinstance(first, Tensor):
        start = first.expand([batch, *others])
    else:
        start = x.new_full([batch, *others], first)
    return torch.cat([start[:, None], x], dim=1)[:, :-1]


def longest(lens: Tensor | int) -> int:
    """The greatest length, or 0 in an empty batch."""
    lens = torch.as_tensor(lens)
    return max(int(lens.max()), 0) if lens.numel() else 0
