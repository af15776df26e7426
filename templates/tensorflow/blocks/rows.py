"""Row-wise branches. `rows` is what `tf.where` gives for a condition."""

from __future__ import annotations

import tensorflow as tf

from codegen.templates.tensorflow.blocks.padding import tensor_shape
from codegen.templates.tensorflow.blocks.state import State


def take_rows(x: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    return tf.gather_nd(x, rows)


def put_rows(x: tf.Tensor, rows: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """`x` with `values` in these rows."""
    return tf.ensure_shape(tf.tensor_scatter_nd_update(x, rows, values), x.shape)


def merge_rows(cond: tf.Tensor, then: tf.Tensor, otherwise: tf.Tensor) -> tf.Tensor:
    """The rows of two branches, back in their order."""
    merged = tf.zeros(tensor_shape(cond) + tensor_shape(then)[1:], then.dtype)
    return put_rows(put_rows(merged, tf.where(cond), then), tf.where(~cond), otherwise)


class RowsState:
    """A loop's state as a branch sees it. The other rows keep their values."""

    def __init__(self, whole: State | RowsState, rows: tf.Tensor) -> None:
        self.whole, self.rows = whole, rows

    def __truediv__(self, name: str | int) -> RowsState:
        return RowsState(self.whole / name, self.rows)

    def prev(self, name: str) -> tf.Tensor:
        return take_rows(self.whole.prev(name), self.rows)

    def __setitem__(self, name: str, value: tf.Tensor) -> None:
        self.whole[name] = put_rows(self.whole.prev(name), self.rows, value)
