"""Vectors that stand for positions."""

import torch
from torch import Tensor

from codegen.templates.torch.blocks.state import State


def position_angles(
    positions: Tensor, rates: list[float], dtype: torch.dtype
) -> Tensor:
    """positions [...] -> [..., rate], in at least float32"""
    dtype = torch.promote_types(dtype, torch.float32)
    return positions[..., None] * positions.new_tensor(rates, dtype=dtype)


def sinusoids(
    positions: Tensor, size: int, dtype: torch.dtype, base: float = 10000.0
) -> Tensor:
    """positions [...] -> [..., size]: sine, cosine, sine, ... of falling frequency"""
    rates = [base ** (-i / size) for i in range(0, size, 2)]
    angles = position_angles(positions, rates, dtype)
    pairs = torch.stack([angles.sin(), angles.cos()], dim=-1)
    return pairs.flatten(-2)[..., :size].to(dtype)


def concatenated_sinusoids(
    positions: Tensor, size: int, dtype: torch.dtype, base: float = 10000.0
) -> Tensor:
    """positions [...] -> [..., size]: sines, cosines, and a zero if the size is odd"""
    half = size // 2
    rates = [base ** (-i / max(half - 1, 1)) for i in range(half)]
    angles = position_angles(positions, rates, dtype)  # [..., half]
    zeros = angles.new_zeros([*positions.shape, size % 2])
    return torch.cat([angles.sin(), angles.cos(), zeros], dim=-1).to(dtype)


class StepCounter:
    """Counts the steps of a loop in which a layer has run, for each row."""

    @staticmethod
    def start(state: State, shape: list[int]) -> None:
        state["position"] = state.new.zeros(shape, torch.int32)

    @staticmethod
    def step(state: State) -> Tensor:
        position = state.prev("position")
        state["position"] = position + 1
        return position
