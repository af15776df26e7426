"""Functions that combine several features into one."""

from __future__ import annotations

import typing

import tensorflow as tf

from codegen.templates.tensorflow.blocks.padding import tensor_shape


def gated_linear_unit(x: tf.Tensor, gate: typing.Callable = tf.sigmoid) -> tf.Tensor:
    values, gates = tf.split(x, 2, axis=-1)
    return values * gate(gates)


def max_of_pieces(x: tf.Tensor, pieces: int) -> tf.Tensor:
    """The maximum of each run of `pieces` features."""
    *outer, dim = tensor_shape(x)
    return tf.reduce_max(tf.reshape(x, [*outer, dim // pieces, pieces]), axis=-1)
