"""Beam search."""

from __future__ import annotations

import math
import typing

import tensorflow as tf

from codegen.templates.shared.blocks.beam import Beam, Hypotheses
from codegen.templates.tensorflow.blocks.inputs import checked_input
from codegen.templates.tensorflow.blocks.padding import Size, tensor_shape
from codegen.templates.tensorflow.blocks.state import State
from codegen.templates.tensorflow.blocks.tensors import Tensors


def check_beam_size(size: Size) -> Size:
    """Any whole number, NumPy's too, or a tensor."""
    problem = "beam_size must be at least 1, and whole, and below 2**31"
    if tf.is_tensor(size):
        exact = tf.cast(size, tf.float64)
        is_valid = (exact >= 1) & (exact < 2**31) & (exact == tf.floor(exact))
        return tf.cast(checked_input(size, is_valid, problem), tf.int32)
    if not 1 <= size < 2**31 or size != int(size):
        raise ValueError(f"{problem}, not {size}")
    return int(size)


def top_indices(x: tf.Tensor, k: Size, width: int = 32) -> tf.Tensor:
    """The indices of `tf.math.top_k` for x [batch, n], ties included, but quicker.

    Only the `k` blocks of `width` values with the highest maxima can hold them.
    """
    batch, n = tensor_shape(x)
    count = n // width + k
    x = tf.pad(x, [[0, 0], [0, count * width - n]], constant_values=-math.inf)
    blocks = tf.reshape(x, [batch, count, width])
    maxima = tf.reduce_max(blocks, axis=-1)
    chosen = tf.sort(tf.math.top_k(maxima, k).indices)  # [batch, k]
    values = tf.reshape(tf.gather(blocks, chosen, batch_dims=1), [batch, k * width])
    best = tf.math.top_k(values, k).indices
    indices = tf.gather(chosen, best // width, batch_dims=1) * width + best % width
    return tf.minimum(indices, n - 1)  # only NaN can lose to the filling


def beam_search(
    step: typing.Callable, first_state: State, beam: Beam, by_row: list | None = None
) -> Hypotheses:
    """Calls `step(i, state, beam, *by_row)` until all hypotheses have finished.

    `by_row` has what `step` reads of each row. If it is given, a row that has finished
    leaves the batch, except under XLA, where no shape may change.
    """
    if by_row is None or tf.__internal__.get_enclosing_xla_context():
        start = (tf.constant(0), beam.hypotheses, beam.first_tensors(first_state))
        _, found, first_state.next = search_while(
            tf.reduce_any, step, beam, start, by_row or []
        )
    else:
        found = search_dropping_rows(step, first_state, beam, by_row)
    return beam.finished(found)


def search_dropping_rows(
    step: typing.Callable, first_state: State, beam: Beam, by_row: list
) -> Hypotheses:
    """Searches until a row has finished, drops it, and goes on with the others."""

    def goes_on(i: tf.Tensor, found: Hypotheses, batch: tuple) -> tf.Tensor:
        return tf.reduce_any(found.running)

    def some_steps(i: tf.Tensor, found: Hypotheses, batch: tuple) -> tuple:
        """`found` is for all rows, and `batch` for those that the last steps had."""
        rows, _, _ = batch
        is_running = tf.reduce_any(tf.gather(found.running, rows), axis=1)
        kept = tf.where(is_running)[:, 0]
        rows, tensors, read = tf.nest.map_structure(lambda x: tf.gather(x, kept), batch)

        beam.rows = rows
        start = (i, tf.nest.map_structure(beam.take, found), tensors)
        i, own, tensors = search_while(tf.reduce_all, step, beam, start, read)

        count = tf.shape(found.lens)[0]
        new_places = count + tf.range(tf.size(rows))
        places = tf.tensor_scatter_nd_update(tf.range(count), rows[:, None], new_places)

        def put_back(whole: tf.Tensor, part: tf.Tensor) -> tf.Tensor:
            if whole.shape.rank > 2:  # its steps have grown
                whole = Tensors.padded(whole, tensor_shape(part)[2:])
            return tf.gather(tf.concat([whole, part], 0), places)

        return i, tf.nest.map_structure(put_back, found, own), (rows, tensors, read)

    batch = (beam.rows, beam.first_tensors(first_state), by_row)
    start = (tf.constant(0), beam.hypotheses, batch)
    found: Hypotheses = reshaping_loop(goes_on, some_steps, start)[1]
    return found


def search_while(
    of_rows: typing.Callable,
    step: typing.Callable,
    beam: Beam,
    start: tuple[tf.Tensor, Hypotheses, dict[str, tf.Tensor]],
    by_row: list,
) -> tuple[tf.Tensor, Hypotheses, dict[str, tf.Tensor]]:
    """Takes steps while any or all rows, as `of_rows` says, are running."""

    def goes_on(i: tf.Tensor, hypotheses: Hypotheses, tensors: dict) -> tf.Tensor:
        return of_rows(tf.reduce_any(hypotheses.running, axis=1))

    def body(i: tf.Tensor, hypotheses: Hypotheses, tensors: dict) -> tuple:
        beam.i = i
        beam.hypotheses = hypotheses
        result = step(i, State(tensors, hypotheses.running), beam, *by_row)
        # The step of a loop with `end` also says which hypotheses end with it.
        state, ends = result if isinstance(result, tuple) else (result, False)
        running = beam.hypotheses.running & ~(beam.grew & ends)
        hypotheses = beam.hypotheses._replace(running=running)
        return i + 1, hypotheses, state.previous | state.next

    return reshaping_loop(goes_on, body, start)


def reshaping_loop(
    goes_on: typing.Callable, body: typing.Callable, start: tuple
) -> tuple:
    """A `tf.while_loop` in which the batch may shrink, and an empty axis may grow."""
    if tf.executing_eagerly():  # `start` may have grown already
        return tf.while_loop(goes_on, body, start)

    def open_shape(x: tf.Tensor) -> tf.TensorShape:
        sizes = enumerate(x.shape)
        return tf.TensorShape([size if axis and size else None for axis, size in sizes])

    def checked_body(*values: object) -> tuple:
        return tf.nest.map_structure(tf.ensure_shape, body(*values), shapes)

    shapes = tf.nest.map_structure(open_shape, start)
    return tf.while_loop(goes_on, checked_body, start, shape_invariants=shapes)
