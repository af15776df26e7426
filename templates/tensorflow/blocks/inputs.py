"""Checks of what the caller passes in."""

from __future__ import annotations

import tensorflow as tf

from codegen.templates.tensorflow.blocks.elementwise import saturate_cast
from codegen.templates.tensorflow.blocks.padding import Size, tensor_shape


def numeric_input(name: str, x: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    """`x` as a tensor in its own dtype, if that is of a kind that `dtype` can take."""
    try:
        x = tf.convert_to_tensor(x)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"{name} is no tensor of {dtype.name}: {error}") from error
    is_whole = x.dtype.is_integer or x.dtype.is_bool
    is_empty_list = x.shape[-1:] == [0]  # TensorFlow takes one for floats
    is_fit_float = x.dtype.is_floating and (dtype.is_floating or is_empty_list)
    if not (is_whole or is_fit_float):
        raise ValueError(f"{name} must be {dtype.name}, not {x.dtype.name}")
    return x


def overflowing(x: tf.Tensor, dtype: tf.DType) -> tf.Tensor | None:
    """Where `x` is beyond the range of `dtype`, or None if it cannot be."""
    if x.dtype == tf.float64 and dtype == tf.float32:
        return tf.math.is_finite(x) & tf.math.is_inf(tf.cast(x, dtype))
    if x.dtype.is_integer and dtype.is_integer and x.dtype.max > dtype.max:
        too_low = False if x.dtype.is_unsigned else x < dtype.min
        return (x > dtype.max) | too_low
    return None


class InputOverflow:
    """The `places` at which an input is too large for its dtype."""

    def __init__(
        self, problem: str, places: tf.Tensor, dims: list[str], padded: set[str]
    ) -> None:
        self.problem = problem
        self.places = places
        self.dims = dims
        self.padded = padded  # the dims whose lengths are still to come

    def check_within(self, lens: tf.Tensor, dim: str) -> tf.Tensor:
        """Gives `lens` back. Once all padding is known, no such place may be real."""
        if dim not in self.padded:
            return lens
        self.padded.remove(dim)
        frames = tf.range(tensor_shape(self.places)[self.dims.index(dim)])
        along_dim = [-1 if other == dim else 1 for other in self.dims]
        along_batch = [-1 if other == "batch" else 1 for other in self.dims]
        self.places &= tf.reshape(frames, along_dim) < tf.reshape(lens, along_batch)
        if self.padded:
            return lens
        return checked_input(lens, ~self.places, self.problem)


class InputChecker:
    """Converts the inputs of one call, and checks them against their dims."""

    def __init__(self) -> None:
        self.sizes: dict[str, Size] = {}
        self.origins: dict[str, str] = {}  # the first input with each padded size
        # Padding may hold anything, so these have to wait for their inputs' lengths.
        self.overflows: list[InputOverflow] = []

    def __call__(
        self, name: str, x: tf.Tensor, dtype: tf.DType, /, **dims: int | None
    ) -> tf.Tensor:
        """`x` in `dtype`. `dims` has its sizes, with None for those that vary."""
        given = numeric_input(name, x, dtype)
        if given.shape.rank not in (None, len(dims)):
            raise ValueError(f"{name} must be [{', '.join(dims)}], not {given.shape}")
        given = tf.ensure_shape(given, [None] * len(dims))
        x = self._convert(name, given, dtype, dims)
        for (dim, size), found in zip(dims.items(), tensor_shape(x), strict=True):
            expected = self.sizes.setdefault(dim, size or found)
            origin = self.origins.setdefault(dim, f"as in {name} {x.shape}")
            problem = f"{name} {x.shape}: the size of {dim} must be {size or origin}"
            x = checked_input(x, found == expected, problem)
        return tf.ensure_shape(x, list(dims.values()))

    def _convert(
        self, name: str, given: tf.Tensor, dtype: tf.DType, dims: dict[str, int | None]
    ) -> tf.Tensor:
        x = tf.cast(given, dtype)
        places = overflowing(given, dtype)
        if places is None:
            return x
        problem = f"{name} has a value that {dtype.name} cannot hold"
        padded = {dim for dim, size in dims.items() if size is None} - {"batch"}
        if not padded:
            return checked_input(x, ~places, problem)
        self.overflows.append(InputOverflow(problem, places, list(dims), padded))
        return x

    def lengths(self, name: str, lens: tf.Tensor, dim: str) -> tf.Tensor:
        lens = self(name, lens, tf.int32, batch=None)
        problem = f"{name} must be between 0 and the padded size of {dim}"
        lens = checked_input(lens, (lens >= 0) & (lens <= self.sizes[dim]), problem)
        for overflow in self.overflows:
            lens = overflow.check_within(lens, dim)
        return lens

    def shared_lengths(self, dim: str, /, **candidates: tf.Tensor | None) -> tf.Tensor:
        """The lengths of a dim that inputs share. One is enough; several must agree."""
        given = [name for name, value in candidates.items() if value is not None]
        if not given:
            raise ValueError(f"pass the lengths of {dim} as {' or '.join(candidates)}")
        lens = self.lengths(given[0], candidates[given[0]], dim)
        for name in given[1:]:
            other = self.lengths(name, candidates[name], dim)
            problem = f"{name} and {given[0]} disagree about the lengths of {dim}"
            lens = checked_input(lens, other == lens, problem)
        return lens


def check_indices(name: str, x: tf.Tensor, dim_name: str, size: int) -> tf.Tensor:
    problem = f"{name} must hold indices into {dim_name}, from 0 to {size - 1}"
    return checked_input(x, (x >= 0) & (x < size), problem)


def check_max_steps(layer: str, limit: tf.Tensor) -> tf.Tensor:
    """A limit on the steps of a loop, rounded down to int32."""
    problem = f"{layer}: max_steps must be a number below 2**31"
    limit = checked_input(limit, limit < 2**31, problem)
    return saturate_cast(limit, tf.int32)


def checked_input(x: tf.Tensor, valid: bool | tf.Tensor, problem: str) -> tf.Tensor:
    """`x`, if all is valid. XLA drops the checks that have to wait for run time."""
    known = tf.get_static_value(tf.convert_to_tensor(valid))
    if known is not None and not known.all():
        raise ValueError(problem)
    with tf.control_dependencies([tf.Assert(tf.reduce_all(valid), [problem])]):
        return tf.identity(x)
