"""Loops over steps."""

from __future__ import annotations

import typing

import tensorflow as tf

from codegen.templates.tensorflow.blocks.inputs import checked_input
from codegen.templates.tensorflow.blocks.padding import select_rows, tensor_shape
from codegen.templates.tensorflow.blocks.state import State


def run_loop(
    step: typing.Callable,
    first_state: State,
    lens: tf.Tensor,
    size: tf.Tensor,
    dtypes: dict[str, tf.DType],
    reverse: bool = False,
) -> dict[str, tf.Tensor]:
    """Calls `step(i, state)` for each `i` below `size`, and stacks what it returns."""
    count = tf.maximum(size, 1)  # with no step, nothing could be stacked
    shapes = {}

    def body(n: tf.Tensor, tensors: dict, arrays: dict) -> tuple:
        i = count - 1 - n if reverse else n
        state = State(tensors, running=i < lens)
        results = step(i, state)
        shapes.update({name: x.shape for name, x in results.items()})
        arrays = {name: arrays[name].write(i, x) for name, x in results.items()}
        return n + 1, advance_state(state), arrays

    arrays = {name: tf.TensorArray(dtype, count) for name, dtype in dtypes.items()}
    start = (tf.constant(0), first_state.next, arrays)
    *_, arrays = tf.while_loop(
        lambda n, *_: n < count, body, start, maximum_iterations=count
    )
    return {name: stack_steps(arrays[name], size, shapes[name]) for name in arrays}


def run_until(
    step: typing.Callable,
    first_state: State,
    max_steps: tf.Tensor,
    size: tf.Tensor,
    dtypes: dict[str, tf.DType],
) -> tuple[dict[str, tf.Tensor], tf.Tensor]:
    """Calls `step(i, state)`, which also says which rows end, until all have ended.

    Gives what it returned, stacked, and the number of steps of each row.
    """
    count = tf.maximum(size, 1)  # with no step, nothing could be stacked
    shapes = {}

    def goes_on(i: tf.Tensor, lens: tf.Tensor, *_: dict) -> tf.Tensor:
        return (i == 0) | tf.reduce_any(i < lens)

    def body(i: tf.Tensor, lens: tf.Tensor, tensors: dict, arrays: dict) -> tuple:
        state = State(tensors, running=i < lens)
        results, ends = step(i, state)
        shapes.update({name: x.shape for name, x in results.items()})
        arrays = {name: arrays[name].write(i, x) for name, x in results.items()}
        lens = tf.ensure_shape(tf.where(state.running & ends, i + 1, lens), lens.shape)
        return i + 1, lens, advance_state(state), arrays

    arrays = {name: tf.TensorArray(dtype, count) for name, dtype in dtypes.items()}
    start = (tf.constant(0), tf.maximum(max_steps, 0), first_state.next, arrays)
    _, lens, _, arrays = tf.while_loop(goes_on, body, start, maximum_iterations=count)
    stacked = {name: stack_steps(arrays[name], size, shapes[name]) for name in arrays}
    return stacked, lens


def advance_state(state: State) -> dict[str, tf.Tensor]:
    """The state for the next step. A row that has ended keeps its own."""
    tensors = {}
    for name, old in state.previous.items():
        new = select_rows(state.running, state.next.get(name, old), old)
        tensors[name] = tf.ensure_shape(new, old.shape)
    return tensors


def stack_steps(
    array: tf.TensorArray, size: tf.Tensor, shape: tf.TensorShape
) -> tf.Tensor:
    """Steps of `shape` [batch, ...] -> [batch, size, ...]"""
    x = tf.ensure_shape(array.stack(), [None, *shape])
    x, _ = tf.split(x, [size, -1])  # a slice takes at most 8 axes
    x = tf.ensure_shape(x, [size if isinstance(size, int) else None, *shape])
    return tf.transpose(x, [1, 0, *range(2, x.shape.rank)])


def check_long_enough(
    x: tf.Tensor, valid: tf.Tensor, layer: str, dim: str
) -> tf.Tensor:
    problem = f"{layer}: {dim} is shorter than the loop; `fill` reads past its end"
    return checked_input(x, valid, problem)


def unstack_steps(x: tf.Tensor, size: tf.Tensor, axis: int = 1) -> tf.TensorArray:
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


def fit_axis(x: tf.Tensor, size: tf.Tensor, axis: int, fill: float = 0) -> tf.Tensor:
    """`x` with `size` frames on an axis: cropped, or padded with `fill`."""
    shape = tensor_shape(x)
    shape[axis] = tf.maximum(size - shape[axis], 0)
    padded = tf.concat([x, tf.fill(shape, tf.cast(fill, x.dtype))], axis)
    static = x.shape.as_list()
    static[axis] = size if isinstance(size, int) else None
    return tf.ensure_shape(padded[(slice(None),) * axis + (slice(size),)], static)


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
