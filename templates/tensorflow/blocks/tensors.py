"""The operations of the blocks that are written once for all frameworks."""

from __future__ import annotations

import typing

import tensorflow as tf

from codegen.templates.tensorflow.blocks.loops import longest
from codegen.templates.tensorflow.blocks.padding import Size, tensor_shape
from codegen.templates.tensorflow.blocks.state import State

Tensor: typing.TypeAlias = tf.Tensor


class Tensors:
    """The few operations that searches and streams are written in."""

    @staticmethod
    def shape(x: Tensor) -> list[Size]:
        return tensor_shape(x)

    @staticmethod
    def range(size: Size, like: Tensor) -> Tensor:
        return tf.range(size)

    @staticmethod
    def zeros(shape: list[Size], like: Tensor) -> Tensor:
        return tf.zeros(shape, like.dtype)

    @staticmethod
    def first_zeros(state: State, shape: list[Size], dtype: str) -> Tensor:
        return tf.zeros(shape, dtype)

    @staticmethod
    def cast(x: Tensor, dtype: str) -> Tensor:
        return tf.cast(x, dtype)

    @staticmethod
    def tensor(x: typing.Any) -> Tensor:
        return tf.convert_to_tensor(x)

    @staticmethod
    def like(x: Tensor, other: Tensor) -> Tensor:
        return tf.cast(x, other.dtype)

    @staticmethod
    def with_wide_counts(x: Tensor) -> Tensor:
        return tf.cast(x, tf.int64) if x.dtype == tf.int32 else x

    @staticmethod
    def as_score(x: Tensor) -> Tensor:
        return tf.cast(x, tf.float32)

    @staticmethod
    def detached(x: Tensor) -> Tensor:
        return tf.stop_gradient(x)

    @staticmethod
    def reshape(x: Tensor, shape: list[Size]) -> Tensor:
        return tf.reshape(x, shape)

    @staticmethod
    def broadcast(x: Tensor, shape: list[Size]) -> Tensor:
        return tf.broadcast_to(x, shape)

    @staticmethod
    def swap_last_axes(x: Tensor) -> Tensor:
        return tf.linalg.matrix_transpose(x)

    @staticmethod
    def move_axis(x: Tensor, source: int, destination: int) -> Tensor:
        order = list(range(x.shape.rank))
        order.insert(destination % x.shape.rank, order.pop(source))
        return x if order == sorted(order) else tf.transpose(x, order)

    @staticmethod
    def flip(x: Tensor, axis: int) -> Tensor:
        return tf.reverse(x, [axis])

    @staticmethod
    def concat(parts: list[Tensor], axis: int) -> Tensor:
        return tf.concat(parts, axis)

    @staticmethod
    def stack(parts: list[Tensor], axis: int) -> Tensor:
        return tf.stack(parts, axis)

    @staticmethod
    def equal(a: Tensor, b: Tensor | int) -> Tensor:
        return tf.equal(a, b)  # in a graph, `==` may forget the rank

    @staticmethod
    def where(cond: Tensor, then: Tensor | float, otherwise: Tensor | float) -> Tensor:
        if not tf.is_tensor(then) and tf.is_tensor(otherwise):
            then = tf.constant(then, typing.cast(Tensor, otherwise).dtype)
        return tf.where(cond, then, otherwise)

    @staticmethod
    def select(cond: Tensor, then: Tensor, otherwise: Tensor) -> Tensor:
        """`cond` has the leading axes of the others."""
        if then.shape.rank <= 5:
            ones = [1] * (then.shape.rank - cond.shape.rank)
            return tf.where(
                tf.reshape(cond, tensor_shape(cond) + ones), then, otherwise
            )
        # `tf.where` broadcasts at most 5 axes.
        shape = tf.shape(otherwise)
        ones = [1] * (then.shape.rank - cond.shape.rank)
        cond = tf.broadcast_to(tf.reshape(cond, tensor_shape(cond) + ones), shape)
        return tf.where(cond, tf.broadcast_to(then, shape), otherwise)

    @staticmethod
    def at_least(x: Tensor | float, least: Tensor | float) -> Tensor:
        return tf.maximum(x, least)

    @staticmethod
    def clip(x: Tensor, least: Size, most: Size) -> Tensor:
        return tf.minimum(tf.maximum(x, least), most)

    @staticmethod
    def filled(is_kept: Tensor, x: Tensor, value: float) -> Tensor:
        """`is_kept` has the leading axes of `x`."""
        filling = tf.constant(bool(value) if x.dtype == tf.bool else value, x.dtype)
        return Tensors.select(is_kept, x, tf.fill(tensor_shape(x), filling))

    @staticmethod
    def take(x: Tensor, rows: Tensor) -> Tensor:
        return tf.gather(x, rows)

    @staticmethod
    def pick(x: Tensor, indices: Tensor) -> Tensor:
        """x [batch, n, *rest], indices [batch, *own] -> [batch, *own, *rest]"""
        return tf.gather(x, indices, batch_dims=1)

    @staticmethod
    def runs(x: Tensor, starts: Tensor, size: int) -> Tensor:
        """x [batch, n, *rest], starts [batch] -> [batch, size, *rest]"""
        return Tensors.pick(x, starts[:, None] + tf.range(size))

    @staticmethod
    def pick_last(x: Tensor, indices: Tensor) -> Tensor:
        """x [*rows, n], indices [*rows, m] -> [*rows, m]"""
        return tf.gather(x, indices, batch_dims=x.shape.rank - 1)

    @staticmethod
    def put_last(x: Tensor, indices: Tensor, values: Tensor) -> Tensor:
        """x [rows, n], with `values` [rows, m] at `indices` [rows, m]"""
        rows = tf.range(tf.shape(x)[0])[:, None] + tf.zeros_like(indices)
        return tf.tensor_scatter_nd_update(x, tf.stack([rows, indices], -1), values)

    @staticmethod
    def padded(x: Tensor, sizes: list[Size], in_front: bool = False) -> Tensor:
        """`x` with zeros, so that the axes after its first two have at least `sizes`."""
        shape = tensor_shape(x)[2:]
        pairs = list(zip(shape, sizes, strict=True))
        if all(isinstance(a, int) and isinstance(b, int) and a >= b for a, b in pairs):
            return x
        missing = [0 if a is b else tf.maximum(b - a, 0) for a, b in pairs]
        sides = [(n, 0) if in_front else (0, n) for n in missing]
        return tf.pad(x, [(0, 0), (0, 0), *sides])

    @staticmethod
    def growing(x: Tensor, axis: int) -> Tensor:
        """`x`, with a size on that axis that a loop may change."""
        if tf.executing_eagerly():
            return x
        shape = x.shape.as_list()
        shape[axis] = None
        return tf.compat.v1.placeholder_with_default(x, shape)

    @staticmethod
    def fixed_room(max_steps: Tensor) -> Tensor | None:
        """Under XLA no shape may grow, so there is room for all steps from the start."""
        return (
            longest(max_steps) if tf.__internal__.get_enclosing_xla_context() else None
        )

    @staticmethod
    def used_steps(x: Tensor, is_used: Tensor) -> Tensor:
        """x [batch, beam, steps, ...], up to the last step for which `is_used` holds"""
        # No slice: XLA would compile anew for all values that its end depends on.
        return tf.gather(x, tf.where(is_used)[:, 0], axis=2)

    @staticmethod
    def any(x: Tensor, axis: int) -> Tensor:
        return tf.reduce_any(x, axis)

    @staticmethod
    def sum(x: Tensor, axis: int) -> Tensor:
        return tf.reduce_sum(x, axis)

    @staticmethod
    def max(x: Tensor, axis: int) -> Tensor:
        return tf.reduce_max(x, axis)

    @staticmethod
    def argmax(x: Tensor, axis: int) -> Tensor:
        """Of equal values, the first."""
        x = x if x.dtype.is_floating else tf.cast(x, tf.float32)
        return tf.argmax(x, axis, tf.int32)

    @staticmethod
    def highest(x: Tensor, count: int) -> Tensor:
        """The highest values of the last axis, in falling order."""
        return tf.math.top_k(x, count).values

    @staticmethod
    def cumsum(x: Tensor) -> Tensor:
        return tf.cumsum(x, axis=-1)

    @staticmethod
    def exp(x: Tensor) -> Tensor:
        return tf.exp(x)

    @staticmethod
    def log(x: Tensor) -> Tensor:
        return tf.math.log(x)

    @staticmethod
    def logsumexp(x: Tensor, axis: int) -> Tensor:
        return tf.reduce_logsumexp(x, axis)

    @staticmethod
    def logcumsumexp(x: Tensor) -> Tensor:
        return tf.math.cumulative_logsumexp(x, axis=x.shape.rank - 1)

    @staticmethod
    def either(
        cond: Tensor, then: typing.Callable, otherwise: typing.Callable
    ) -> typing.Any:
        return tf.cond(cond, then, otherwise)

    @staticmethod
    def repeat(count: Size, step: typing.Callable, values: dict) -> dict:
        """`values = step(i, values)` for each `i` below `count`."""

        def body(i: Tensor, old: dict) -> tuple:
            new = step(i, old)
            return i + 1, {
                name: tf.ensure_shape(new[name], old[name].shape) for name in old
            }

        return tf.while_loop(lambda i, _: i < count, body, (tf.constant(0), values))[1]
