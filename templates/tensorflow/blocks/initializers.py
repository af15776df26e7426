"""First values of weights. Each is a pure function of a shape and a stateless seed."""

from __future__ import annotations

import functools
import math
import typing

import tensorflow as tf

# From a shape and a seed, to the first values of a weight.
WeightInit = typing.Callable[[list[int], tuple[int, int]], tf.Tensor]


def zeros_init(shape: list[int], seed: tuple[int, int]) -> tf.Tensor:
    return tf.zeros(shape)


def ones_init(shape: list[int], seed: tuple[int, int]) -> tf.Tensor:
    return tf.ones(shape)


def constant_init(shape: list[int], seed: tuple[int, int], value: float) -> tf.Tensor:
    return tf.fill(shape, float(value))


def normal_init(
    shape: list[int], seed: tuple[int, int], mean: float = 0.0, stddev: float = 1.0
) -> tf.Tensor:
    return tf.random.stateless_normal(shape, seed, mean, stddev)


def truncated_normal_init(
    shape: list[int], seed: tuple[int, int], mean: float = 0.0, stddev: float = 1.0
) -> tf.Tensor:
    """Normal, but values more than two `stddev` from the mean are drawn again."""
    return tf.random.stateless_truncated_normal(shape, seed, mean, stddev)


def uniform_init(
    shape: list[int], seed: tuple[int, int], min: float = -0.05, max: float = 0.05
) -> tf.Tensor:
    return tf.random.stateless_uniform(shape, seed, min, max)


def glorot_uniform_init(shape: list[int], seed: tuple[int, int]) -> tf.Tensor:
    """For a weight [window..., in, out]. A vector counts as both `in` and `out`."""
    *window, fan_in, fan_out = shape if len(shape) > 1 else shape * 2
    limit = math.sqrt(6 / (math.prod(window) * (fan_in + fan_out)))
    return tf.random.stateless_uniform(shape, seed, -limit, limit)


def variance_scaling_init(
    shape: list[int],
    seed: tuple[int, int],
    scale: float = 1.0,
    mode: str = "fan_in",
    distribution: str = "truncated_normal",
) -> tf.Tensor:
    """Values of variance `scale / fan`, for a weight [window..., in, out]."""
    *window, fan_in, fan_out = shape if len(shape) > 1 else shape * 2
    fans = {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}
    stddev = math.sqrt(scale / (math.prod(window) * fans[mode]))
    if distribution == "uniform":
        return stddev * math.sqrt(3) * tf.random.stateless_uniform(shape, seed, -1, 1)
    if distribution == "normal":
        return stddev * tf.random.stateless_normal(shape, seed)
    # A standard normal that is cut off at -2 and 2 has this standard deviation.
    stddev /= 0.87962566
    return stddev * tf.random.stateless_truncated_normal(shape, seed)


def fan_in_uniform_init(shape: list[int], seed: tuple[int, int]) -> tf.Tensor:
    """Within `1 / sqrt(fan_in)` of zero, as the weights of PyTorch's layers start."""
    return variance_scaling_init(shape, seed, 1 / 3, distribution="uniform")


def uniform_for_fan(fan: int) -> WeightInit:
    """Within `1 / sqrt(fan)` of zero."""
    return functools.partial(uniform_init, min=-(fan**-0.5), max=fan**-0.5)


def orthogonal_init(
    shape: list[int], seed: tuple[int, int], gain: float = 1.0
) -> tf.Tensor:
    """As a matrix [everything else, out], its rows or its columns are orthogonal."""
    rows = math.prod(shape[:-1])
    columns = shape[-1]
    tall = tf.random.stateless_normal([max(rows, columns), min(rows, columns)], seed)
    q, r = tf.linalg.qr(tall)
    q *= tf.sign(tf.linalg.diag_part(r))  # else QR's sign convention would bias it
    return gain * tf.reshape(tf.transpose(q) if rows < columns else q, shape)
