"""Loops over steps."""

from __future__ import annotations

import typing

import tensorflow as tf

from codegen.templates.tensorflow.blocks.inputs import checked_input
from codegen.templates.tensorflow.blocks.padding import (
    Size,
    select_rows,
    slice_axis,
    tensor_shape,
)
from codegen.templates.tensorflow.blocks.state import State


class StackedSteps:
    """Gathers the named results of a loop's steps, in arrays that the loop carries."""

    def __init__(self, size: Size, dtypes: dict[str, tf.DType]) -> None:
        self.size = size
        self.count = tf.maximum(size, 1)  # with no step, nothing could be stacked
        self.empty = {
            name: tf.TensorArray(dtype, self.count) for name, dtype in dtypes.items()
        }
        self.shapes: dict[str, tf.TensorShape] = {}

    def write(
        self,
        arrays: dict[str, tf.TensorArray],
        i: tf.Tensor,
        results: dict[str, tf.Tensor],
    ) -> dict[str, tf.TensorArray]:
        self.shapes = {name: x.shape for name, x in results.items()}
        return {name: arrays[name].write(i, x) for name, x in results.items()}

    def stack(self, arrays: dict[str, tf.TensorArray]) -> dict[str, tf.Tensor]:
        """Steps of [batch, ...] -> [batch, size, ...]"""
        known_size = self.size if isinstance(self.size, int) else None
        stacked = {}
        for name, array in arrays.items():
            x = tf.ensure_shape(array.stack(), [None, *self.shapes[name]])
            x, _ = tf.split(x, [self.size, -1])  # a slice takes at most 8 axes
            x = tf.ensure_shape(x, [known_size, *self.shapes[name]])
            stacked[name] = tf.transpose(x, [1, 0, *range(2, x.shape.rank)])
        return stacked


def run_loop(
    step: typing.Callable,
    first_state: State,
    lens: tf.Tensor,
    size: Size,
    dtypes: dict[str, tf.DType],
    reverse: bool = False,
) -> dict[str, tf.Tensor]:
    """Calls `step(i, state)` for each `i` below `size`, and stacks what it returns.

    Afterwards `first_state` has the last values.
    """
    steps = StackedSteps(size, dtypes)

    def goes_on(taken: tf.Tensor, tensors: dict, arrays: dict) -> tf.Tensor:
        return taken < steps.count

    def body(taken: tf.Tensor, tensors: dict, arrays: dict) -> tuple:
        i = steps.count - 1 - taken if reverse else taken
        state = State(tensors, running=i < lens)
        arrays = steps.write(arrays, i, step(i, state))
        return taken + 1, advance_state(state), arrays

    start = (tf.constant(0), first_state.next, steps.empty)
    _, first_state.next, arrays = tf.while_loop(
        goes_on, body, start, maximum_iterations=steps.count
    )
    return steps.stack(arrays)


def run_until(
    step: typing.Callable,
    first_state: State,
    max_steps: tf.Tensor,  # [batch]
    size: Size,
    dtypes: dict[str, tf.DType],
) -> tuple[dict[str, tf.Tensor], tf.Tensor]:
    """Calls `step(i, state)`, which also says which rows end, until all have ended.

    Gives what it returned, stacked, and the number of steps of each row.
    """
    steps = StackedSteps(size, dtypes)

    def goes_on(i: tf.Tensor, lens: tf.Tensor, *_: dict) -> tf.Tensor:
        return (i == 0) | tf.reduce_any(i < lens)

    def body(i: tf.Tensor, lens: tf.Tensor, tensors: dict, arrays: dict) -> tuple:
        state = State(tensors, running=i < lens)
        results, ends = step(i, state)
        arrays = steps.write(arrays, i, results)
        lens = tf.ensure_shape(tf.where(state.running & ends, i + 1, lens), lens.shape)
        return i + 1, lens, advance_state(state), arrays

    start = (tf.constant(0), tf.maximum(max_steps, 0), first_state.next, steps.empty)
    _, lens, _, arrays = tf.while_loop(
        goes_on, body, start, maximum_iterations=steps.count
    )
    return steps.stack(arrays), lens


def advance_state(state: State) -> dict[str, tf.Tensor]:
    """The state for the next step. A row that has ended keeps its own."""
    tensors = {}
    for name, old in state.previous.items():
        new = select_rows(state.running, state.next.get(name, old), old)
        tensors[name] = tf.ensure_shape(new, old.shape)
    return tensors


def run_steps(
    step: typing.Callable, state: State, x: tf.Tensor, lens: tf.Tensor
) -> tf.Tensor:
    """Stacks `step(frame, state)` along axis 1."""
    size = tensor_shape(x)[1]
    frames = unstack_steps(x, size)

    def one_step(i: tf.Tensor, now: State) -> dict[str, tf.Tensor]:
        return {"y": step(frames.read(i), now)}

    return run_loop(one_step, state, lens, size, {"y": x.dtype})["y"]


def check_long_enough(
    x: tf.Tensor, valid: tf.Tensor, layer: str, dim: str
) -> tf.Tensor:
    problem = f"{layer}: {dim} is shorter than the loop; `fill` reads past its end"
    return checked_input(x, valid, problem)


def unstack_steps(x: tf.Tensor, size: Size, axis: int = 1) -> tf.TensorArray:
    """The frames of an axis, with one for each of `size` steps."""
    x = tf.transpose(x, [axis, *range(axis), *range(axis + 1, x.shape.rank)])
    count = tf.maximum(size, 1)
    array = tf.TensorArray(
        x.dtype, count, element_shape=x.shape[1:], clear_after_read=False
    )
    return array.unstack(fit_axis(x, count, axis=0))


def step_of(x: tf.Tensor, i: tf.Tensor) -> tf.Tensor:
    """[time, ...] -> frame `i`, or zeros if there is none."""
    frames = tf.concat([x, tf.zeros([1, *tensor_shape(x)[1:]], x.dtype)], axis=0)
    return frames[tf.minimum(i, tf.shape(x)[0])]


def fit_axis(x: tf.Tensor, size: Size, axis: int, fill: float = 0) -> tf.Tensor:
    """`x` with `size` frames on an axis: cropped, or padded with `fill`."""
    missing = tensor_shape(x)
    missing[axis] = tf.maximum(size - missing[axis], 0)
    padded = tf.concat([x, tf.fill(missing, tf.cast(fill, x.dtype))], axis)
    known = x.shape.as_list()
    known[axis] = size if isinstance(size, int) else None
    return tf.ensure_shape(slice_axis(padded, axis, slice(size)), known)


def shift_right(x: tf.Tensor, first: tf.Tensor) -> tf.Tensor:
    """[batch, time, ...] -> each step's previous frame, with `first` before them all."""
    batch, _, *others = tensor_shape(x)
    first = tf.cast(first, x.dtype)
    # No `tf.broadcast_to`: in a loop, XLA cannot compile its gradient.
    first = tf.where(tf.ones([batch, *others], tf.bool), first, first)
    return tf.concat([first[:, None], x], axis=1)[:, :-1]


def longest(lens: tf.Tensor) -> tf.Tensor:
    """The greatest length, or 0 in an empty batch."""
    return tf.maximum(tf.reduce_max(lens), 0)
