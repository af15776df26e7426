"""Branches."""

from __future__ import annotations

import itertools
import math
import typing

import tensorflow as tf

from codegen.templates.tensorflow.blocks.padding import select_rows, tensor_shape
from codegen.templates.tensorflow.blocks.state import State


def either(
    cond: tf.Tensor,
    then: typing.Callable,
    otherwise: typing.Callable,
    for_xla: bool = False,
) -> typing.Any:
    """`tf.cond`. Under XLA, whose gradient of that fails here, both sides run."""
    if not (for_xla or tf.__internal__.get_enclosing_xla_context()):
        return tf.cond(cond, then, otherwise)

    def chosen(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
        return select_rows(cond, first, second)

    return tf.nest.map_structure(chosen, then(), otherwise())


def gather_rows(x: tf.Tensor, indices: tf.Tensor) -> tf.Tensor:
    # The reshape makes the gradient dense: `tf.cond` fails on sparse ones.
    return tf.gather(tf.reshape(x, tensor_shape(x)), indices)


def join_rows(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
    """As matrices, since the gradient of `tf.concat` takes at most 8 axes."""
    count, *shape = tensor_shape(first)
    more = tensor_shape(second)[0]
    width = math.prod(shape)
    parts = [tf.reshape(first, [count, width]), tf.reshape(second, [more, width])]
    return tf.reshape(tf.concat(parts, axis=0), [count + more, *shape])


class Rows:
    """The rows of a batch for which `cond` holds.

    Under XLA, gradients go wrong if a shape depends on values. So there the other rows
    stay `in_place`, as padding: all zeros, and of length 0.
    """

    def __init__(self, cond: tf.Tensor, in_place: bool = False) -> None:
        self.cond = cond  # [batch]
        self.indices = tf.cast(tf.where(cond)[:, 0], tf.int32)
        self.in_place = in_place or bool(tf.__internal__.get_enclosing_xla_context())
        self.size = tf.size(cond if self.in_place else self.indices)

    def real(self) -> tf.Tensor:
        """False for the rows that are padding."""
        return self._take(self.cond)

    def take(self, x: typing.Any) -> typing.Any:
        """These rows of a tensor [batch, ...], or of each in a tuple."""
        return tf.nest.map_structure(self._take, x)

    def _take(self, x: tf.Tensor) -> tf.Tensor:
        if self.in_place:
            return select_rows(self.cond, x, tf.zeros_like(x))
        return gather_rows(x, self.indices)

    def merge(self, then: tf.Tensor, otherwise: tf.Tensor) -> tf.Tensor:
        """These rows and the others, back in their order."""
        if self.in_place:
            return select_rows(self.cond, then, otherwise)
        true_before = tf.cumsum(tf.cast(self.cond, tf.int32), exclusive=True)
        false_before = tf.range(tf.size(self.cond)) - true_before
        places = tf.where(self.cond, true_before, self.size + false_before)
        return gather_rows(join_rows(then, otherwise), places)

    def put(self, values: tf.Tensor, default: tf.Tensor) -> tf.Tensor:
        """`default`, with `values` in these rows."""
        others = Rows(~self.cond, self.in_place)
        return self.merge(values, others.take(default))

    def unpadded(self, x: tf.Tensor) -> tf.Tensor:
        """An output of the model, without the rows that are padding."""
        if not self.in_place:
            return x
        # XLA corrupts two outputs of dynamic shape if it can tell that they are equal.
        return gather_rows(x, tf.minimum(self.indices, next(UNIQUE_ROW_LIMITS)))


class BeamRows(Rows):
    """In search, `cond` is [batch, beam], and each hypothesis is a row."""

    def __init__(self, cond: tf.Tensor, in_place: bool = False) -> None:
        super().__init__(tf.reshape(cond, [-1]), in_place)
        self.shape = tensor_shape(cond)

    def take(self, x: typing.Any) -> typing.Any:
        return super().take(tf.nest.map_structure(self._flat, x))

    def take_shared(self, x: typing.Any) -> typing.Any:
        """From what all hypotheses of a row share, which has no beam axis."""
        _, beam = self.shape
        owners = self._take(tf.range(tf.size(self.cond)) // beam)
        return tf.nest.map_structure(lambda part: tf.gather(part, owners), x)

    def merge(self, then: tf.Tensor, otherwise: tf.Tensor) -> tf.Tensor:
        merged = super().merge(then, otherwise)
        return tf.reshape(merged, self.shape + tensor_shape(then)[1:])

    def put(self, values: tf.Tensor, default: tf.Tensor) -> tf.Tensor:
        return super().put(values, self._flat(default))

    def _flat(self, x: tf.Tensor) -> tf.Tensor:
        batch, beam, *others = tensor_shape(x)
        return tf.reshape(x, [batch * beam, *others])


# Bounds that change no index, but that differ from each other.
UNIQUE_ROW_LIMITS = itertools.count(2**30)


class RowsState:
    """A loop's state as a branch sees it. The other rows keep their values."""

    def __init__(self, whole: State | RowsState, rows: Rows) -> None:
        self.whole = whole
        self.rows = rows

    def __truediv__(self, name: str | int) -> RowsState:
        return RowsState(self.whole / name, self.rows)

    def prev(self, name: str) -> tf.Tensor:
        return self.rows.take(self.whole.prev(name))

    def __setitem__(self, name: str, value: tf.Tensor) -> None:
        self.whole[name] = self.rows.put(value, self.whole.prev(name))

    def grow(
        self, name: str, history: tf.Tensor, position: tf.Tensor | None = None
    ) -> None:
        """Rows skip steps, so a history gains a slot only once one of them needs it."""
        old = self.whole.prev(name)
        size = tf.shape(old)[-2]
        if position is not None:
            history = history[
                ..., tf.cast(tf.reduce_all(position < size), tf.int32) :, :
            ]
        more = tf.shape(history)[-2] - size
        padding = [(0, 0)] * (old.shape.rank - 2) + [(more, 0), (0, 0)]
        self.whole.grow(name, self.rows.put(history, tf.pad(old, padding)))
