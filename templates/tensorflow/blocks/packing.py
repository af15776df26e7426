"""The real frames of a padded batch, for layers that need no others."""

from __future__ import annotations

import typing

import tensorflow as tf

from codegen.templates.tensorflow.blocks.padding import padding_mask, tensor_shape


class RealFrames:
    """Where x [batch, time, dim] has no padding. Little padding is not worth a copy."""

    def __init__(self, x: tf.Tensor, lens: tf.Tensor) -> None:
        self.batch, self.time, _ = tensor_shape(x)
        self.size = self.batch * self.time
        self.places = None
        # The host would wait for a GPU to count them, and XLA needs fixed shapes.
        is_compiled = tf.__internal__.get_enclosing_xla_context()
        if not is_compiled and not tf.config.get_visible_devices("GPU"):
            is_real = tf.reshape(padding_mask(x, lens), [-1])
            self.is_sparse = tf.reduce_sum(lens) < self.size - self.size // 20
            self.places = tf.cast(tf.where(is_real), tf.int32)

    def pack(self, x: tf.Tensor) -> tf.Tensor:
        """[batch, time, dim] -> [frames, dim]"""
        padded = tf.reshape(x, [self.size, x.shape[-1]])
        return self._move(padded, self._gather, self._scatter)

    def unpack(self, frames: tf.Tensor) -> tf.Tensor:
        """[frames, dim] -> [batch, time, dim]"""
        padded = self._move(frames, self._scatter, self._gather)
        return tf.reshape(padded, [self.batch, self.time, frames.shape[-1]])

    def drop(self, dropout: typing.Any, frames: tf.Tensor, training: bool) -> tf.Tensor:
        """With the mask that the padded batch would get."""
        if self.places is None or not training or dropout.rate == 0:
            return dropout(frames, training)
        bits = dropout.draw([self.size, frames.shape[-1]])
        return dropout.drop(frames, self._if_sparse(self._gather, bits))

    def _move(
        self, x: tf.Tensor, forth: typing.Callable, back: typing.Callable
    ) -> tf.Tensor:
        @tf.custom_gradient
        def move(x: tf.Tensor) -> tuple:
            def gradient(d_y: tf.Tensor) -> tf.Tensor:
                return self._if_sparse(back, tf.convert_to_tensor(d_y))

            return self._if_sparse(forth, x), gradient

        return x if self.places is None else move(x)

    def _if_sparse(self, function: typing.Callable, x: tf.Tensor) -> tf.Tensor:
        return tf.cond(self.is_sparse, lambda: function(x), lambda: x)

    def _gather(self, padded: tf.Tensor) -> tf.Tensor:
        return tf.gather_nd(padded, self.places)

    def _scatter(self, frames: tf.Tensor) -> tf.Tensor:
        return tf.scatter_nd(self.places, frames, [self.size, frames.shape[-1]])
