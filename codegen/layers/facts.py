"""What inference has found out about one layer."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, NamedTuple

from codegen.dims import Dim, TensorType

_NOTHING: Mapping[str, Any] = MappingProxyType({})


class Weight(NamedTuple):
    name: str
    dims: tuple[Dim, ...]
    trainable: bool = True  # false for statistics, which no gradient changes

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(dim.static_size for dim in self.dims)

    @property
    def size(self) -> int:
        """0 for `UNKNOWN_WEIGHTS`."""
        return math.prod(self.shape) if self.name else 0


# Those of a user's module, which only running it can tell.
UNKNOWN_WEIGHTS = Weight("", ())


class Adapter(NamedTuple):
    """Adds `scale * lora_a @ lora_b` to a weight."""

    rank: int
    scale: float
    trains: bool


class WeightChange(NamedTuple):
    adapter: Adapter | None = None
    noise: float = 0.0
    dropout: float = 0.0


class MadeDim(NamedTuple):
    dim: Dim
    chosen: bool  # whether an option sets it; otherwise it follows from the input


@dataclass(frozen=True, eq=False)
class Facts:
    """Nothing changes these, so like layers share them, even across the jobs of a sweep.

    Attributes:
        inputs: The types of `from`, then those of the tensor options, as the layer sees
            them: under the dims that they pair with, and in a common dtype.
        options: Settled: each axis is a dim of the input, and each default that depends
            on the input is filled in.
        stepwise: Whether the layer works along the loop around it.
        pairings: Which axes of different inputs go together, by position. The hash
            holds these, since it must not see which dims are equal by name.
        hashed: What the hash holds for an option, in place of its value.
    """

    inputs: tuple[TensorType, ...]
    options: Mapping[str, Any] = field(default_factory=lambda: _NOTHING)
    stepwise: bool = False
    made: tuple[MadeDim, ...] = ()
    weights: tuple[Weight, ...] = ()
    pairings: tuple[tuple[int, ...], ...] = ()
    hashed: Mapping[str, Any] = field(default_factory=lambda: _NOTHING)

    def with_input(self, index: int, view: TensorType) -> Facts:
        inputs = (*self.inputs[:index], view, *self.inputs[index + 1 :])
        return replace(self, inputs=inputs)

    def with_options(self, **changes: Any) -> Facts:
        return replace(self, options=MappingProxyType({**self.options, **changes}))

    def with_hashed(self, **changes: Any) -> Facts:
        return replace(self, hashed=MappingProxyType({**self.hashed, **changes}))
