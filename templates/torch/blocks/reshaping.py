"""Merging and splitting axes."""

import math
import typing

from torch import Tensor

from codegen.templates.torch.blocks.slicing import fit_axis


def merge_axes(x: Tensor, axis: int, count: int = 2) -> Tensor:
    """`x` with one axis in place of the `count` that start at `axis`."""
    return x.flatten(axis, axis + count - 1)


def split_frames(x: Tensor, axis: int, sizes: list[int]) -> Tensor:
    """`x` with `axis` cut into [chunks, *sizes]. Zeros fill up the last chunk."""
    chunk = math.prod(sizes)
    count = (x.shape[axis] + chunk - 1) // chunk
    return fit_axis(x, count * chunk, axis).unflatten(axis, [count, *sizes])


def as_rows(function: typing.Callable, x: Tensor) -> Tensor:
    """Applies a function that takes [rows, feature] to x [..., feature]."""
    return function(x.reshape([-1, x.shape[-1]])).reshape(x.shape)
