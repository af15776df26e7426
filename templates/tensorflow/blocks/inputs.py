"""Checks of what the caller passes in."""

from __future__ import annotations

import tensorflow as tf

from codegen.templates.tensorflow.blocks.padding import tensor_shape


class InputChecker:
    """Converts the inputs of one call, and checks them against their dims."""

    def __init__(self) -> None:
        self.sizes: dict[str, tuple[int | tf.Tensor, str]] = {}  # and who set each

    def __call__(
        self, name: str, x: tf.Tensor, dtype: tf.DType, /, **dims: int | None
    ) -> tf.Tensor:
        x = tf.convert_to_tensor(x)
        if x.dtype.is_floating and not dtype.is_floating and x.shape[-1:] != [0]:
            raise ValueError(f"{name} must be {dtype.name}, not {x.dtype.name}")
        if x.shape.rank not in (None, len(dims)):
            raise ValueError(f"{name} must be [{', '.join(dims)}], not {x.shape}")
        x = tf.ensure_shape(tf.cast(x, dtype), [None] * len(dims))
        for (dim, size), found in zip(dims.items(), tensor_shape(x), strict=True):
            own = (found, f"as in {name} {x.shape}") if size is None else (size, "")
            expected, origin = self.sizes.setdefault(dim, own)
            problem = f"{name} {x.shape}: the size of {dim} must be {size or origin}"
            x = checked_input(x, found == expected, problem)
        return tf.ensure_shape(x, list(dims.values()))

    def lengths(self, name: str, lens: tf.Tensor, dim: str) -> tf.Tensor:
        lens = self(name, lens, tf.int32, batch=None)
        problem = f"{name} must be between 0 and the padded size of {dim}"
        return checked_input(lens, (lens >= 0) & (lens <= self.sizes[dim][0]), problem)

    def shared_lengths(self, dim: str, /, **candidates: tf.Tensor | None) -> tf.Tensor:
        """The lengths of a dim that inputs share. One is enough; several must agree."""
        given = [name for name, value in candidates.items() if value is not None]
        if not given:
            raise ValueError(f"pass the lengths of {dim} as {' or '.join(candidates)}")
        lens, *others = (self.lengths(name, candidates[name], dim) for name in given)
        for name, other in zip(given[1:], others, strict=True):
            problem = f"{name} and {given[0]} disagree about the lengths of {dim}"
            lens = checked_input(lens, other == lens, problem)
        return lens


def check_indices(name: str, x: tf.Tensor, dim_name: str, size: int) -> tf.Tensor:
    problem = f"{name} must hold indices into {dim_name}, from 0 to {size - 1}"
    return checked_input(x, (x >= 0) & (x < size), problem)


def checked_input(x: tf.Tensor, valid: bool | tf.Tensor, problem: str) -> tf.Tensor:
    """`x`, if all is valid. XLA drops the checks that have to wait for run time."""
    known = tf.get_static_value(tf.convert_to_tensor(valid))
    if known is not None and not known.all():
        raise ValueError(problem)
    with tf.control_dependencies([tf.Assert(tf.reduce_all(valid), [problem])]):
        return tf.identity(x)
