"""The operations of the blocks that are written once for all frameworks."""

import typing

import torch
import torch.nn.functional as F
from torch import Tensor

from codegen.templates.torch.blocks.elementwise import widened
from codegen.templates.torch.blocks.state import State
from codegen.templates.torch.blocks.tracing import has_values


class Tensors:
    """The few operations that searches and streams are written in."""

    @staticmethod
    def shape(x: Tensor) -> list[int]:
        return list(x.shape)

    @staticmethod
    def range(size: int, like: Tensor) -> Tensor:
        return torch.arange(size, dtype=torch.int32, device=like.device)

    @staticmethod
    def zeros(shape: list[int], like: Tensor) -> Tensor:
        return like.new_zeros(shape)

    @staticmethod
    def first_zeros(state: State, shape: list[int], dtype: str) -> Tensor:
        return state.new.zeros(shape, getattr(torch, dtype))

    @staticmethod
    def cast(x: Tensor, dtype: str) -> Tensor:
        return x.to(getattr(torch, dtype))

    @staticmethod
    def tensor(x: typing.Any) -> Tensor:
        return torch.as_tensor(x)

    @staticmethod
    def like(x: Tensor, other: Tensor) -> Tensor:
        return x.to(other)

    @staticmethod
    def with_wide_counts(x: Tensor) -> Tensor:
        return x.long() if x.dtype == torch.int32 else x

    @staticmethod
    def as_score(x: Tensor) -> Tensor:
        return widened(x)

    @staticmethod
    def detached(x: Tensor) -> Tensor:
        return x.detach()

    @staticmethod
    def reshape(x: Tensor, shape: list[int]) -> Tensor:
        return x.reshape(shape)

    @staticmethod
    def broadcast(x: Tensor, shape: list[int]) -> Tensor:
        return x.expand(shape)

    @staticmethod
    def swap_last_axes(x: Tensor) -> Tensor:
        return x.transpose(-2, -1)

    @staticmethod
    def move_axis(x: Tensor, source: int, destination: int) -> Tensor:
        return x.movedim(source, destination)

    @staticmethod
    def flip(x: Tensor, axis: int) -> Tensor:
        return x.flip(axis)

    @staticmethod
    def concat(parts: list[Tensor], axis: int) -> Tensor:
        return torch.cat(parts, axis)

    @staticmethod
    def stack(parts: list[Tensor], axis: int) -> Tensor:
        return torch.stack(parts, axis)

    @staticmethod
    def equal(a: Tensor, b: Tensor | int) -> Tensor:
        return a == b

    @staticmethod
    def where(cond: Tensor, then: Tensor | float, otherwise: Tensor | float) -> Tensor:
        return torch.where(cond, then, otherwise)

    @staticmethod
    def select(cond: Tensor, then: Tensor, otherwise: Tensor) -> Tensor:
        """`cond` has the leading axes of the others."""
        ones = [1] * (then.ndim - cond.ndim)
        return torch.where(cond.reshape([*cond.shape, *ones]), then, otherwise)

    @staticmethod
    def at_least(x: Tensor | float, least: float) -> typing.Any:
        return x.clamp(min=least) if isinstance(x, Tensor) else max(x, least)

    @staticmethod
    def clip(x: Tensor, least: int, most: int) -> Tensor:
        return x.long().clamp(least, most)

    @staticmethod
    def filled(is_kept: Tensor, x: Tensor, value: float) -> Tensor:
        """`is_kept` has the leading axes of `x`."""
        ones = [1] * (x.ndim - is_kept.ndim)
        return x.masked_fill(~is_kept.reshape([*is_kept.shape, *ones]), value)

    @staticmethod
    def take(x: Tensor, rows: Tensor) -> Tensor:
        return x[rows]

    @staticmethod
    def pick(x: Tensor, indices: Tensor) -> Tensor:
        """x [batch, n, *rest], indices [batch, *own] -> [batch, *own, *rest]"""
        if x.ndim == indices.ndim == 2:
            return x.gather(1, indices.long())
        # Far quicker than indexing two axes.
        batch, count, *rest = x.shape
        starts = count * torch.arange(batch, device=x.device)
        places = starts.reshape([batch] + [1] * (indices.ndim - 1)) + indices
        picked = x.flatten(0, 1).index_select(0, places.flatten())
        return picked.reshape([*places.shape, *rest])

    @staticmethod
    def runs(x: Tensor, starts: Tensor, size: int) -> Tensor:
        """x [batch, n, *rest], starts [batch] -> [batch, size, *rest]"""
        if has_values(x) and x.is_cpu and len(x) == 1:
            return x.narrow(1, int(starts), size)
        return Tensors.pick(x, starts[:, None] + Tensors.range(size, x))

    @staticmethod
    def pick_last(x: Tensor, indices: Tensor) -> Tensor:
        """x [*rows, n], indices [*rows, m] -> [*rows, m]"""
        return x.gather(-1, indices.long())

    @staticmethod
    def put_last(x: Tensor, indices: Tensor, values: Tensor) -> Tensor:
        """x [rows, n], with `values` [rows, m] at `indices` [rows, m]"""
        return x.scatter(-1, indices.long(), values)

    @staticmethod
    def padded(x: Tensor, sizes: list[int], in_front: bool = False) -> Tensor:
        """`x` with zeros, so that the axes after its first two have at least `sizes`."""
        missing = [max(b - a, 0) for a, b in zip(x.shape[2:], sizes, strict=True)]
        sides = [(n, 0) if in_front else (0, n) for n in reversed(missing)]
        return F.pad(x, [n for side in sides for n in side]) if any(missing) else x

    @staticmethod
    def growing(x: Tensor, axis: int) -> Tensor:
        return x

    @staticmethod
    def fixed_room(max_steps: Tensor) -> None:
        """Any shape may grow."""

    @staticmethod
    def used_steps(x: Tensor, is_used: Tensor) -> Tensor:
        """x [batch, beam, steps, ...], up to the last step for which `is_used` holds"""
        return x[:, :, : int(is_used.sum())]

    @staticmethod
    def any(x: Tensor, axis: int) -> Tensor:
        return x.any(axis)

    @staticmethod
    def sum(x: Tensor, axis: int) -> Tensor:
        return x.sum(axis, dtype=x.dtype)

    @staticmethod
    def max(x: Tensor, axis: int) -> Tensor:
        return x.amax(axis)

    @staticmethod
    def argmax(x: Tensor, axis: int) -> Tensor:
        """Of equal values, the first."""
        return (x if x.is_floating_point() else x.int()).argmax(axis).int()

    @staticmethod
    def highest(x: Tensor, count: int) -> Tensor:
        """The highest values of the last axis, in falling order."""
        return x.topk(count).values

    @staticmethod
    def cumsum(x: Tensor) -> Tensor:
        return x.cumsum(-1, dtype=x.dtype)

    @staticmethod
    def exp(x: Tensor) -> Tensor:
        return x.exp()

    @staticmethod
    def log(x: Tensor) -> Tensor:
        return x.log()

    @staticmethod
    def logsumexp(x: Tensor, axis: int) -> Tensor:
        return x.logsumexp(axis)

    @staticmethod
    def logcumsumexp(x: Tensor) -> Tensor:
        return x.logcumsumexp(-1)

    @staticmethod
    def either(
        cond: bool, then: typing.Callable, otherwise: typing.Callable
    ) -> typing.Any:
        return then() if cond else otherwise()

    @staticmethod
    def repeat(count: int, step: typing.Callable, values: dict) -> dict:
        """`values = step(i, values)` for each `i` below `count`."""
        for i in range(count):
            values = step(i, values)
        return values
