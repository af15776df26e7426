"""A loop's steps so far, as a sequence."""

from __future__ import annotations

import tensorflow as tf

from codegen.templates.tensorflow.blocks.padding import Size, tensor_shape
from codegen.templates.tensorflow.blocks.positions import StepCounter
from codegen.templates.tensorflow.blocks.state import State


class History:
    """Collects a tensor's steps on `axis`, which follows the batch and any beam."""

    @staticmethod
    def start(
        state: State,
        shape: list[Size],
        axis: int,
        size: Size = 0,
        dtype: tf.DType = tf.float32,
    ) -> None:
        StepCounter.start(state, shape[:axis])
        state["steps"] = tf.zeros([*shape[:axis], size, *shape[axis:]], dtype)

    @staticmethod
    def step(
        x: tf.Tensor, state: State, grow: bool = False
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """x [*rows, *rest] -> the steps [*rows, so_far, *rest], their number [batch]"""
        position = StepCounter.step(state)  # [*rows]
        axis = position.shape.rank
        steps = state.prev("steps")
        newest = tf.expand_dims(x, axis)
        if grow:
            steps = tf.concat([steps, newest], axis)
        else:
            is_newest = tf.equal(tf.range(tf.shape(steps)[axis]), position[..., None])
            shape = tensor_shape(is_newest) + [1] * (x.shape.rank - axis)
            steps = tf.where(tf.reshape(is_newest, shape), newest, steps)
        state["steps"] = steps
        return steps, (position if axis == 1 else tf.reduce_max(position, axis=1)) + 1
