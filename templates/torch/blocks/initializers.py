"""First values of weights. Each is a function of a shape and a generator of its own."""

import functools
import math
import typing

import torch
from torch import Tensor, nn

# From the shape in a weights file and a generator, to the first values of a weight.
WeightInit = typing.Callable[[list[int], torch.Generator], Tensor]


def zeros_init(shape: list[int], generator: torch.Generator) -> Tensor:
    return torch.zeros(shape)


def ones_init(shape: list[int], generator: torch.Generator) -> Tensor:
    return torch.ones(shape)


def constant_init(shape: list[int], generator: torch.Generator, value: float) -> Tensor:
    return torch.full(shape, float(value))


def normal_init(
    shape: list[int], generator: torch.Generator, mean: float = 0.0, stddev: float = 1.0
) -> Tensor:
    return mean + stddev * torch.randn(shape, generator=generator)


def truncated_normal_init(
    shape: list[int], generator: torch.Generator, mean: float = 0.0, stddev: float = 1.0
) -> Tensor:
    """Normal, but with no value more than two `stddev` from the mean."""
    standard = nn.init.trunc_normal_(torch.empty(shape), generator=generator)
    return mean + stddev * standard


def uniform_init(
    shape: list[int], generator: torch.Generator, min: float = -0.05, max: float = 0.05
) -> Tensor:
    return min + (max - min) * torch.rand(shape, generator=generator)


def glorot_uniform_init(shape: list[int], generator: torch.Generator) -> Tensor:
    """For a weight [window..., in, out]. A vector counts as both `in` and `out`."""
    *window, fan_in, fan_out = shape if len(shape) > 1 else shape * 2
    limit = math.sqrt(6 / (math.prod(window) * (fan_in + fan_out)))
    return torch.empty(shape).uniform_(-limit, limit, generator=generator)


def variance_scaling_init(
    shape: list[int],
    generator: torch.Generator,
    scale: float = 1.0,
    mode: str = "fan_in",
    distribution: str = "truncated_normal",
) -> Tensor:
    """Values of variance `scale / fan`, for a weight [window..., in, out]."""
    *window, fan_in, fan_out = shape if len(shape) > 1 else shape * 2
    fans = {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}
    stddev = math.sqrt(scale / (math.prod(window) * fans[mode]))
    if distribution == "uniform":
        return stddev * math.sqrt(3) * uniform_init(shape, generator, -1, 1)
    if distribution == "normal":
        return normal_init(shape, generator, stddev=stddev)
    # A standard normal that is cut off at -2 and 2 has this standard deviation.
    return truncated_normal_init(shape, generator, stddev=stddev / 0.87962566)


def fan_in_uniform_init(shape: list[int], generator: torch.Generator) -> Tensor:
    """Within `1 / sqrt(fan_in)` of zero, as the weights of PyTorch's layers start."""
    return variance_scaling_init(shape, generator, 1 / 3, distribution="uniform")


def uniform_for_fan(fan: int) -> WeightInit:
    """Within `1 / sqrt(fan)` of zero."""
    return functools.partial(uniform_init, min=-(fan**-0.5), max=fan**-0.5)


def orthogonal_init(
    shape: list[int], generator: torch.Generator, gain: float = 1.0
) -> Tensor:
    """As a matrix [everything else, out], its rows or its columns are orthogonal."""
    matrix = torch.empty([math.prod(shape[:-1]), shape[-1]])
    return nn.init.orthogonal_(matrix, gain, generator=generator).reshape(shape)
