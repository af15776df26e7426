"""Branches."""

import typing

import torch
import torch.nn.functional as F
from torch import Tensor

from codegen.templates.torch.blocks.state import State
from codegen.templates.torch.blocks.tracing import has_values


def either(
    cond: Tensor, then: typing.Callable, otherwise: typing.Callable
) -> typing.Any:
    """`then() if cond else otherwise()`. A compiled graph runs both, and then picks."""
    if has_values(cond):
        return then() if cond else otherwise()
    first = then()
    second = otherwise()
    if isinstance(first, Tensor):
        return torch.where(cond, first, second)
    return [torch.where(cond, a, b) for a, b in zip(first, second, strict=True)]


def map_tensors(function: typing.Callable, x: typing.Any) -> typing.Any:
    """Applies `function` to a tensor, or to each in some lists, tuples and dicts."""
    if isinstance(x, Tensor):
        return function(x)
    if isinstance(x, dict):
        return {name: map_tensors(function, part) for name, part in x.items()}
    parts = [map_tensors(function, part) for part in x]
    return type(x)(parts) if type(x) in (list, tuple) else type(x)(*parts)


class Rows:
    """The rows of a batch for which `cond` [batch] holds."""

    def __init__(self, cond: Tensor) -> None:
        self.cond = cond
        (self.indices,) = cond.nonzero(as_tuple=True)
        self.size = self.indices.shape[0]

    def real(self) -> Tensor:
        """True for each of these rows: none is padding."""
        return self.cond.new_ones([self.size])

    def take(self, x: typing.Any) -> typing.Any:
        """These rows of a tensor [batch, ...], or of each in a tuple."""
        return map_tensors(lambda part: part[self.indices], x)

    def merge(self, then: Tensor, otherwise: Tensor) -> Tensor:
        """These rows and the others, back in their order."""
        true_before = self.cond.cumsum(dim=0) - self.cond.long()
        false_before = (~self.cond).cumsum(dim=0) - 1
        places = torch.where(self.cond, true_before, self.size + false_before)
        return torch.cat([then, otherwise])[places]

    def put(self, values: Tensor, default: Tensor) -> Tensor:
        """`default`, with `values` in these rows."""
        dtype = torch.promote_types(values.dtype, default.dtype)
        return default.to(dtype).index_copy(0, self.indices, values.to(dtype))


class BeamRows(Rows):
    """In search, `cond` is [batch, beam], and each hypothesis is a row."""

    def __init__(self, cond: Tensor) -> None:
        super().__init__(cond.flatten())
        self.shape = cond.shape

    def take(self, x: typing.Any) -> typing.Any:
        return super().take(map_tensors(lambda part: part.flatten(0, 1), x))

    def take_shared(self, x: typing.Any) -> typing.Any:
        """From what all hypotheses of a row share, which has no beam axis."""
        owners = self.indices // self.shape[1]
        return map_tensors(lambda part: part[owners], x)

    def merge(self, then: Tensor, otherwise: Tensor) -> Tensor:
        return super().merge(then, otherwise).unflatten(0, self.shape)

    def put(self, values: Tensor, default: Tensor) -> Tensor:
        return super().put(values, default.flatten(0, 1)).unflatten(0, self.shape)


class RowsState:
    """A loop's state as a branch sees it. The other rows keep their values."""

    def __init__(self, whole: "State | RowsState", rows: Rows) -> None:
        self.whole = whole
        self.rows = rows

    def __truediv__(self, name: str | int) -> "RowsState":
        return RowsState(self.whole / name, self.rows)

    def prev(self, name: str) -> Tensor:
        return self.rows.take(self.whole.prev(name))

    def __setitem__(self, name: str, value: Tensor) -> None:
        self.whole[name] = self.rows.put(value, self.whole.prev(name))

    def kept(self, name: str) -> Tensor:
        return self.whole.kept(name)

    def grow(self, name: str, history: Tensor, position: Tensor | None = None) -> None:
        """Rows skip steps, so a history gains a slot only once one of them needs it."""
        old = self.whole.prev(name)
        if position is not None and (position < old.shape[-2]).all():
            history = history[..., 1:, :]
        old = F.pad(old, [0, 0, history.shape[-2] - old.shape[-2], 0])
        self.whole.grow(name, self.rows.put(history, old))
