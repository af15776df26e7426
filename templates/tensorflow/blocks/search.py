"""Beam search."""

from __future__ import annotations

import copy
import math
import typing

import tensorflow as tf

from codegen.templates.tensorflow.blocks.inputs import checked_input
from codegen.templates.tensorflow.blocks.loops import longest
from codegen.templates.tensorflow.blocks.padding import tensor_shape
from codegen.templates.tensorflow.blocks.state import State


def check_beam_size(size: int) -> int:
    """Any whole number, NumPy's too, or a tensor."""
    problem = "beam_size must be at least 1, and whole, and below 2**31"
    if tf.is_tensor(size):
        exact = tf.cast(size, tf.float64)
        is_valid = (exact >= 1) & (exact < 2**31) & (exact == tf.floor(exact))
        return tf.cast(checked_input(size, is_valid, problem), tf.int32)
    if not 1 <= size < 2**31 or size != int(size):
        raise ValueError(f"{problem}, not {size}")
    return int(size)


def top_indices(x: tf.Tensor, k: int, width: int = 32) -> tf.Tensor:
    """The indices of `tf.math.top_k` for x [batch, n], ties included, but quicker.

    Only the `k` blocks of `width` values with the highest maxima can hold them.
    """
    batch, n = tensor_shape(x)
    count = n // width + k
    x = tf.pad(x, [[0, 0], [0, count * width - n]], constant_values=-math.inf)
    blocks = tf.reshape(x, [batch, count, width])
    chosen = tf.sort(tf.math.top_k(tf.reduce_max(blocks, -1), k).indices)
    values = tf.reshape(tf.gather(blocks, chosen, batch_dims=1), [batch, k * width])
    best = tf.math.top_k(values, k).indices
    indices = tf.gather(chosen, best // width, batch_dims=1) * width + best % width
    return tf.minimum(indices, n - 1)  # only NaN can lose to the filling


class Hypotheses(typing.NamedTuple):
    """The best first. An unfilled slot has length 0 and the score -inf."""

    labels: tf.Tensor  # [batch, beam, steps]
    lens: tf.Tensor  # [batch, beam]
    scores: tf.Tensor  # [batch, beam]
    running: tf.Tensor  # [batch, beam]


class Beam:
    """The hypotheses of a search at step `i`, for those `rows` that are still in it."""

    def __init__(
        self,
        size: int,
        max_steps: tf.Tensor,
        *,
        end_labels: typing.Sequence[int] = (),
        prefix: tuple[tf.Tensor, tf.Tensor] | None = None,
        length_normalization: float = 0.0,
        room: tf.Tensor | None = None,  # at least `max_steps`, from padded sizes alone
    ) -> None:
        self.size, self.max_steps = size, max_steps[:, None]
        self.end_labels, self.prefix = end_labels, prefix
        self.length_normalization = length_normalization
        zeros = tf.zeros([tensor_shape(max_steps)[0], size], tf.int32)
        room = longest(max_steps) if room is None else room
        is_first = zeros + tf.range(size) == 0
        self.i, self.rows = tf.constant(0), tf.range(tf.size(max_steps))
        self.hypotheses = Hypotheses(
            labels=tf.zeros([*tensor_shape(zeros), room], tf.int32),
            lens=zeros,
            scores=tf.where(is_first, 0.0, -math.inf),
            running=is_first & (self.max_steps > 0),
        )

    def normalized(self, scores: tf.Tensor, lens: tf.Tensor) -> tf.Tensor:
        if not self.length_normalization:
            return scores
        lens = tf.cast(tf.maximum(lens, 1), tf.float32)
        return scores / lens**self.length_normalization

    def choose(self, log_probs: tf.Tensor, state: State) -> tuple[tf.Tensor, State]:
        """Keeps the best of all extensions and all finished hypotheses.

        Gives their new labels [batch, beam], and the state in their order.
        """
        old, vocab = self.hypotheses, log_probs.shape[-1]
        grows, forced = old.running, 0
        if self.prefix is not None:
            prefix, prefix_lens = map(self.take, self.prefix)
            grows &= self.i >= prefix_lens[:, None]
            is_now = tf.range(tf.shape(prefix)[1]) == self.i
            forced = tf.reduce_sum(tf.where(is_now, prefix, 0), axis=1, keepdims=True)
        # A hypothesis that does not grow has one candidate: itself.
        itself = tf.one_hot(0, vocab, 0.0, -math.inf)
        scores = old.scores[..., None] + tf.where(grows[..., None], log_probs, itself)
        lens = old.lens + tf.cast(grows, tf.int32)
        flat = [tensor_shape(lens)[0], self.size * vocab]
        ranks = tf.reshape(self.normalized(scores, lens[..., None]), flat)
        best = top_indices(ranks, self.size)
        self.sources, labels = best // vocab, best % vocab
        scores = tf.gather(tf.reshape(scores, flat), best, batch_dims=1)
        is_filled = scores > -math.inf
        self.grew, lens = self.follow(grows) & is_filled, self.follow(lens)
        is_newest = tf.range(tf.shape(old.labels)[2]) == lens[..., None] - 1
        is_newest &= self.grew[..., None]
        history = tf.where(is_newest, labels[..., None], self.follow(old.labels))
        running = self.follow(old.running) & is_filled
        running &= lens < self.take(self.max_steps)
        for end_label in self.end_labels:
            running &= ~self.grew | (labels != end_label)
        lens = tf.where(is_filled, lens, 0)
        self.hypotheses = Hypotheses(history, lens, scores, running)
        tensors, chosen = state.previous | state.next, copy.copy(state)
        chosen.previous = {name: self.follow(x) for name, x in tensors.items()}
        chosen.next = {}
        return tf.where(self.grew, labels, forced), chosen

    def take(self, x: tf.Tensor) -> tf.Tensor:
        """x [batch, ...] of the whole batch, for the rows that are still in it."""
        return tf.gather(x, self.rows)

    def follow(self, x: tf.Tensor) -> tf.Tensor:
        """x [batch, beam, ...] from before the choice, for the hypotheses after it."""
        return tf.gather(x, self.sources, batch_dims=1)


def beam_search(
    step: typing.Callable, first_state: State, beam: Beam, by_row: list | None = None
) -> Hypotheses:
    """Calls `step(i, state, beam, *by_row)` until all hypotheses have finished.

    `by_row` has what `step` reads of each row. If it is given, a row that has finished
    leaves the batch, except under XLA, where no shape may change.
    """

    def some_steps(i: tf.Tensor, found: Hypotheses, batch: tuple) -> tuple:
        is_running = tf.reduce_any(tf.gather(found.running, batch[0]), 1)
        going = tf.where(is_running)[:, 0]
        batch = tf.nest.map_structure(lambda x: tf.gather(x, going), batch)
        beam.rows, tensors, shared = batch
        start = (i, Hypotheses(*map(beam.take, found)), tensors)
        i, own, tensors = search_while(tf.reduce_all, step, beam, start, shared)
        places = beam.rows[:, None]
        found = tf.nest.map_structure(
            lambda x, new: tf.tensor_scatter_nd_update(x, places, new), found, own
        )
        return i, found, (beam.rows, tensors, shared)

    if by_row is None or tf.__internal__.get_enclosing_xla_context():
        start = (beam.i, beam.hypotheses, first_state.next)
        _, found, _ = search_while(tf.reduce_any, step, beam, start, by_row or [])
    else:
        start = (beam.i, beam.hypotheses, (beam.rows, first_state.next, by_row))
        _, found, _ = reshaping_loop(
            lambda i, found, _: tf.reduce_any(found.running), some_steps, start
        )
    is_real = tf.range(tf.shape(found.labels)[2]) < found.lens[..., None]
    # No slice: XLA would compile anew for all values that its end depends on.
    used = tf.where(tf.reduce_any(is_real, [0, 1]))[:, 0]
    labels = tf.gather(tf.where(is_real, found.labels, 0), used, axis=2)
    scores = beam.normalized(found.scores, found.lens)
    return found._replace(labels=labels, scores=scores)


def search_while(
    of_rows: typing.Callable,
    step: typing.Callable,
    beam: Beam,
    start: tuple,
    by_row: list,
) -> tuple:
    """Takes steps while any or all rows, as `of_rows` says, have a running hypothesis."""

    def body(i: tf.Tensor, hypotheses: Hypotheses, tensors: dict) -> tuple:
        beam.i, beam.hypotheses = i, hypotheses
        result = step(i, State(tensors, hypotheses.running), beam, *by_row)
        state, ends = result if isinstance(result, tuple) else (result, False)
        running = beam.hypotheses.running & ~(beam.grew & ends)
        hypotheses = beam.hypotheses._replace(running=running)
        return i + 1, hypotheses, state.previous | state.next

    def goes_on(i: tf.Tensor, hypotheses: Hypotheses, tensors: dict) -> tf.Tensor:
        return of_rows(tf.reduce_any(hypotheses.running, 1))

    return reshaping_loop(goes_on, body, start)


def reshaping_loop(
    goes_on: typing.Callable, body: typing.Callable, start: tuple
) -> tuple:
    """A `tf.while_loop` in which the batch may shrink, and an empty axis may grow."""

    def shape_of(x: tf.Tensor) -> tf.TensorShape:
        return tf.TensorShape([n if n and i else None for i, n in enumerate(x.shape)])

    def checked_body(*values: object) -> tuple:
        return tf.nest.map_structure(tf.ensure_shape, body(*values), shapes)

    if tf.executing_eagerly():  # `start` may have grown already
        return tf.while_loop(goes_on, body, start)
    shapes = tf.nest.map_structure(shape_of, start)
    return tf.while_loop(goes_on, checked_body, start, shape_invariants=shapes)
