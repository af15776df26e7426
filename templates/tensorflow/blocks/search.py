"""Beam search."""

from __future__ import annotations

import copy
import math
import typing

import tensorflow as tf

from codegen.templates.tensorflow.blocks.inputs import checked_input
from codegen.templates.tensorflow.blocks.loops import longest
from codegen.templates.tensorflow.blocks.padding import Size, tensor_shape
from codegen.templates.tensorflow.blocks.state import State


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


class Hypotheses(typing.NamedTuple):
    """The best first. An unfilled slot has length 0 and the score -inf."""

    labels: tf.Tensor  # [batch, beam, steps]
    lens: tf.Tensor  # [batch, beam]
    scores: tf.Tensor  # [batch, beam]
    running: tf.Tensor  # [batch, beam]


class Beam:
    """The hypotheses of a search at step `i`, for those `rows` that are still in it.

    After a choice, `sources` [batch, beam] has the place that each hypothesis had
    before it, and `grew` says which of them have gained a label.
    """

    def __init__(
        self,
        size: Size,
        max_steps: tf.Tensor,  # [batch]
        *,
        end_labels: typing.Sequence[int] = (),
        prefix: tuple[tf.Tensor, tf.Tensor] | None = None,  # labels and their lengths
        length_normalization: float = 0.0,
        room: Size | None = None,  # at least `max_steps`, from padded sizes alone
    ) -> None:
        self.size = size
        self.max_steps = max_steps[:, None]
        self.end_labels = end_labels
        self.prefix = prefix
        self.length_normalization = length_normalization
        self.i = tf.constant(0)
        self.rows = tf.range(tf.size(max_steps))

        # Each row starts with one empty hypothesis.
        room = longest(max_steps) if room is None else room
        zeros = tf.zeros([tensor_shape(max_steps)[0], size], tf.int32)
        is_first = zeros + tf.range(size) == 0
        self.hypotheses = Hypotheses(
            labels=tf.zeros([*tensor_shape(zeros), room], tf.int32),
            lens=zeros,
            scores=tf.where(is_first, 0.0, -math.inf),
            running=is_first & (self.max_steps > 0),
        )

    def choose(self, log_probs: tf.Tensor, state: State) -> tuple[tf.Tensor, State]:
        """Keeps the best of all extensions and all finished hypotheses.

        Gives their new labels [batch, beam], and the state in their order.
        """
        grows, forced = self._follow_prefix()
        scores, lens = self._expand(log_probs, grows)
        self.sources, labels, scores = self._prune(scores, lens)
        self.grew = self.follow(grows) & (scores > -math.inf)
        self.hypotheses = self._record(labels, self.follow(lens), scores)
        return tf.where(self.grew, labels, forced), self._reorder(state)

    def take(self, x: tf.Tensor) -> tf.Tensor:
        """x [batch, ...] of the whole batch, for the rows that are still in it."""
        return tf.gather(x, self.rows)

    def follow(self, x: tf.Tensor) -> tf.Tensor:
        """x [batch, beam, ...] from before the choice, for the hypotheses after it."""
        return tf.gather(x, self.sources, batch_dims=1)

    def normalized(self, scores: tf.Tensor, lens: tf.Tensor) -> tf.Tensor:
        if not self.length_normalization:
            return scores
        lens = tf.cast(tf.maximum(lens, 1), scores.dtype)
        return scores / lens**self.length_normalization

    def _follow_prefix(self) -> tuple[tf.Tensor, tf.Tensor | int]:
        """Which hypotheses may gain a label, and what the others are fed instead."""
        running = self.hypotheses.running
        if self.prefix is None:
            return running, 0
        prefix, prefix_lens = map(self.take, self.prefix)
        is_now = tf.range(tf.shape(prefix)[1]) == self.i
        forced = tf.reduce_sum(tf.where(is_now, prefix, 0), axis=1, keepdims=True)
        return running & (self.i >= prefix_lens[:, None]), forced

    def _expand(
        self, log_probs: tf.Tensor, grows: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The candidates' scores [batch, beam, vocab] and lengths [batch, beam]."""
        # A hypothesis that does not grow has one candidate: itself.
        itself = tf.one_hot(0, log_probs.shape[-1], 0.0, -math.inf)
        gains = tf.where(grows[..., None], log_probs, itself)
        scores = self.hypotheses.scores[..., None] + gains
        return scores, self.hypotheses.lens + tf.cast(grows, tf.int32)

    def _prune(
        self, scores: tf.Tensor, lens: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """The source, the label and the score of the best candidates, [batch, beam]."""
        vocab = scores.shape[-1]
        flat = [tensor_shape(lens)[0], self.size * vocab]
        merits = self.normalized(scores, lens[..., None])
        best = top_indices(tf.reshape(merits, flat), self.size)
        scores = tf.gather(tf.reshape(scores, flat), best, batch_dims=1)
        return best // vocab, best % vocab, scores

    def _record(
        self, labels: tf.Tensor, lens: tf.Tensor, scores: tf.Tensor
    ) -> Hypotheses:
        """Appends the new labels, and ends the hypotheses that are complete."""
        old = self.hypotheses
        is_newest = tf.range(tf.shape(old.labels)[2]) == lens[..., None] - 1
        is_newest &= self.grew[..., None]  # [batch, beam, steps]
        history = tf.where(is_newest, labels[..., None], self.follow(old.labels))

        is_filled = scores > -math.inf
        running = self.follow(old.running) & is_filled
        running &= lens < self.take(self.max_steps)
        for end_label in self.end_labels:
            running &= ~self.grew | (labels != end_label)
        return Hypotheses(history, tf.where(is_filled, lens, 0), scores, running)

    def _reorder(self, state: State) -> State:
        tensors = state.previous | state.next
        chosen = copy.copy(state)
        chosen.previous = {name: self.follow(x) for name, x in tensors.items()}
        chosen.next = {}
        return chosen


def beam_search(
    step: typing.Callable, first_state: State, beam: Beam, by_row: list | None = None
) -> Hypotheses:
    """Calls `step(i, state, beam, *by_row)` until all hypotheses have finished.

    `by_row` has what `step` reads of each row. If it is given, a row that has finished
    leaves the batch, except under XLA, where no shape may change.
    """
    if by_row is None or tf.__internal__.get_enclosing_xla_context():
        start = (beam.i, beam.hypotheses, first_state.next)
        _, found, _ = search_while(tf.reduce_any, step, beam, start, by_row or [])
    else:
        found = search_dropping_rows(step, first_state, beam, by_row)

    is_real = tf.range(tf.shape(found.labels)[2]) < found.lens[..., None]
    # No slice: XLA would compile anew for all values that its end depends on.
    used = tf.where(tf.reduce_any(is_real, axis=[0, 1]))[:, 0]
    labels = tf.gather(tf.where(is_real, found.labels, 0), used, axis=2)
    scores = beam.normalized(found.scores, found.lens)
    return found._replace(labels=labels, scores=scores)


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
        start = (i, Hypotheses(*map(beam.take, found)), tensors)
        i, own, tensors = search_while(tf.reduce_all, step, beam, start, read)

        def put_back(whole: tf.Tensor, part: tf.Tensor) -> tf.Tensor:
            return tf.tensor_scatter_nd_update(whole, rows[:, None], part)

        return i, tf.nest.map_structure(put_back, found, own), (rows, tensors, read)

    start = (beam.i, beam.hypotheses, (beam.rows, first_state.next, by_row))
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
