"""Beam search."""

from __future__ import annotations

import copy
import math
import typing

import tensorflow as tf

from codegen.templates.tensorflow.blocks.loops import longest
from codegen.templates.tensorflow.blocks.padding import tensor_shape
from codegen.templates.tensorflow.blocks.state import State


def check_beam_size(size: int) -> int:
    """Any whole number, NumPy's too, or a tensor."""
    if tf.is_tensor(size):
        return tf.cast(size, tf.int32)
    if size < 1 or size != int(size):
        raise ValueError(f"beam_size must be at least 1, and whole, not {size}")
    return int(size)


class Hypotheses(typing.NamedTuple):
    """The best first. An unfilled slot has length 0 and the score -inf."""

    labels: tf.Tensor  # [batch, beam, steps]
    lens: tf.Tensor  # [batch, beam]
    scores: tf.Tensor  # [batch, beam]
    running: tf.Tensor  # [batch, beam]


class Beam:
    """The hypotheses of a search, at step `i`."""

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
        self.size, self.max_steps, self.end_labels = (
            size,
            max_steps[:, None],
            end_labels,
        )
        self.prefix, self.length_normalization = prefix, length_normalization
        zeros = tf.zeros([tensor_shape(max_steps)[0], size], tf.int32)
        room = longest(max_steps) if room is None else room
        is_first = zeros + tf.range(size) == 0
        self.i, self.hypotheses = tf.constant(0), Hypotheses(
            labels=tf.zeros([*tensor_shape(zeros), room], tf.int32),
            lens=zeros,
            scores=tf.where(is_first, 0.0, -math.inf),
            running=is_first & (self.max_steps > 0),
        )

    def normalized(self, scores: tf.Tensor, lens: tf.Tensor) -> tf.Tensor:
        if not self.length_normalization:
            return scores
        return (
            scores
            / tf.cast(tf.maximum(lens, 1), tf.float32) ** self.length_normalization
        )

    def choose(self, log_probs: tf.Tensor, state: State) -> tuple[tf.Tensor, State]:
        """Keeps the best of all extensions and all finished hypotheses.

        Gives their new labels [batch, beam], and the state in their order.
        """
        old, vocab = self.hypotheses, log_probs.shape[-1]
        grows, forced = old.running, 0
        if self.prefix is not None:
            prefix, prefix_lens = self.prefix
            grows &= self.i >= prefix_lens[:, None]
            is_now = tf.range(tf.shape(prefix)[1]) == self.i
            forced = tf.reduce_sum(tf.where(is_now, prefix, 0), axis=1, keepdims=True)
        # A hypothesis that does not grow has one candidate: itself.
        itself = tf.one_hot(0, vocab, 0.0, -math.inf)
        scores = old.scores[..., None] + tf.where(grows[..., None], log_probs, itself)
        lens = old.lens + tf.cast(grows, tf.int32)
        flat = [tensor_shape(lens)[0], self.size * vocab]
        ranks = tf.reshape(self.normalized(scores, lens[..., None]), flat)
        best = tf.math.top_k(ranks, self.size).indices
        self.sources, labels = best // vocab, best % vocab
        scores = tf.gather(tf.reshape(scores, flat), best, batch_dims=1)
        is_filled = scores > -math.inf
        self.grew, lens = self.follow(grows) & is_filled, self.follow(lens)
        is_newest = tf.range(tf.shape(old.labels)[2]) == lens[..., None] - 1
        history = tf.where(
            is_newest & self.grew[..., None], labels[..., None], self.follow(old.labels)
        )
        running = self.follow(old.running) & is_filled & (lens < self.max_steps)
        for end_label in self.end_labels:
            running &= ~self.grew | (labels != end_label)
        self.hypotheses = Hypotheses(
            history, tf.where(is_filled, lens, 0), scores, running
        )
        tensors = {
            name: self.follow(x) for name, x in (state.previous | state.next).items()
        }
        chosen = copy.copy(state)
        chosen.previous, chosen.next = tensors, {}
        return tf.where(self.grew, labels, forced), chosen

    def follow(self, x: tf.Tensor) -> tf.Tensor:
        """x [batch, beam, ...] from before the choice, for the hypotheses after it."""
        return tf.gather(x, self.sources, batch_dims=1)


def beam_search(step: typing.Callable, first_state: State, beam: Beam) -> Hypotheses:
    """Calls `step(i, state, beam)` until all hypotheses have finished."""

    def body(i: tf.Tensor, hypotheses: Hypotheses, tensors: dict) -> tuple:
        beam.i, beam.hypotheses = i, hypotheses
        result = step(i, State(tensors, hypotheses.running), beam)
        state, ends = result if isinstance(result, tuple) else (result, False)
        running = beam.hypotheses.running & ~(beam.grew & ends)
        values = (
            i + 1,
            beam.hypotheses._replace(running=running),
            state.previous | state.next,
        )
        return tf.nest.map_structure(tf.ensure_shape, values, shapes)

    def goes_on(i: tf.Tensor, hypotheses: Hypotheses, tensors: dict) -> tf.Tensor:
        return tf.reduce_any(hypotheses.running)

    def shape_of(x: tf.Tensor) -> tf.TensorShape:
        return tf.TensorShape([n or None for n in x.shape])  # an empty axis may grow

    start = (beam.i, beam.hypotheses, first_state.next)
    shapes = tf.nest.map_structure(shape_of, start)
    _, found, _ = tf.while_loop(goes_on, body, start, shape_invariants=shapes)
    is_real = tf.range(tf.shape(found.labels)[2]) < found.lens[..., None]
    # No slice: XLA would compile anew for all values that its end depends on.
    used = tf.where(tf.reduce_any(is_real, [0, 1]))[:, 0]
    labels = tf.gather(tf.where(is_real, found.labels, 0), used, axis=2)
    return found._replace(
        labels=labels, scores=beam.normalized(found.scores, found.lens)
    )
