"""The real frames of a padded batch, for layers that need no others."""

from __future__ import annotations

import typing

import tensorflow as tf

from codegen.templates.tensorflow.blocks.padding import padding_mask, tensor_shape

# With one signature, all layers share one trace. A `cond` is slow to trace.
MOVE_SIGNATURE = [
    tf.TensorSpec([None, None], tf.float32),
    tf.TensorSpec([None, 1], tf.int32),
    tf.TensorSpec([], tf.int32),
]


def has_much_padding(places: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    """Little is not worth a copy."""
    return tf.shape(places)[0] < size - size // 20


@tf.function(input_signature=MOVE_SIGNATURE, autograph=False)
def pack_rows(padded: tf.Tensor, places: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    return tf.cond(
        has_much_padding(places, size),
        lambda: tf.gather_nd(padded, places),
        lambda: padded,
    )


@tf.function(input_signature=MOVE_SIGNATURE, autograph=False)
def unpack_rows(frames: tf.Tensor, places: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    def scatter() -> tf.Tensor:
        real = frames[: tf.shape(places)[0]]  # XLA may have added spare rows
        return tf.scatter_nd(places, real, [size, tf.shape(frames)[1]])

    return tf.cond(has_much_padding(places, size), scatter, lambda: frames)


class RealFrames:
    """Where x [batch, time, dim] has no padding."""

    def __init__(self, x: tf.Tensor, lens: tf.Tensor) -> None:
        self.batch, self.time, _ = tensor_shape(x)
        self.size = self.batch * self.time
        self.places = None
        # The host would wait for a GPU to count them, and XLA needs fixed shapes.
        is_compiled = tf.__internal__.get_enclosing_xla_context()
        if not is_compiled and not tf.config.get_visible_devices("GPU"):
            is_real = tf.reshape(padding_mask(x, lens), [-1])
            self.places = tf.cast(tf.where(is_real), tf.int32)

    def pack(self, x: tf.Tensor) -> tf.Tensor:
        """[batch, time, dim] -> [frames, dim]"""
        padded = tf.reshape(x, [self.size, x.shape[-1]])
        return self._move(padded, pack_rows, unpack_rows)

    def unpack(self, frames: tf.Tensor) -> tf.Tensor:
        """[frames, dim] -> [batch, time, dim]"""
        padded = self._move(frames, unpack_rows, pack_rows)
        return tf.reshape(padded, [self.batch, self.time, frames.shape[-1]])

    def drop(self, dropout: typing.Any, frames: tf.Tensor, training: bool) -> tf.Tensor:
        """With the mask that the padded batch would get."""
        if self.places is None or not training or dropout.rate == 0:
            return dropout(frames, training)
        bits = dropout.draw([self.size, frames.shape[-1]])
        packed = self._call(pack_rows, tf.bitcast(bits, tf.float32))
        return dropout.drop(frames, tf.bitcast(packed, tf.uint32))

    def _move(
        self, x: tf.Tensor, forth: typing.Callable, back: typing.Callable
    ) -> tf.Tensor:
        @tf.custom_gradient
        def move(x: tf.Tensor) -> tuple:
            def gradient(d_y: tf.Tensor) -> tf.Tensor:
                return self._call(back, tf.convert_to_tensor(d_y))

            return self._call(forth, x), gradient

        return x if self.places is None else move(x)

    def _call(self, function: typing.Callable, x: tf.Tensor) -> tf.Tensor:
        rows = function(x, self.places, self.size)
        return tf.ensure_shape(rows, [None, x.shape[-1]])
