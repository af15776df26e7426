"""Losses. Each gives a sum and a count, so that batches and replicas add up exactly."""

from __future__ import annotations

import typing

import tensorflow as tf

from codegen.templates.tensorflow.blocks.padding import padding_mask


class Loss(typing.NamedTuple):
    total: tf.Tensor  # a sum
    count: tf.Tensor  # how many things it is over

    def scaled(self, scale: float) -> Loss:
        return Loss(scale * self.total, self.count)


def summed_loss(x: tf.Tensor, *lens: tf.Tensor, mask: tf.Tensor | bool = True) -> Loss:
    """Sums and counts the real elements. `lens` are those of axis 1, 2, ..."""
    mask = tf.broadcast_to(mask, tf.shape(x))
    for axis, lengths in enumerate(lens, 1):
        mask &= padding_mask(x, lengths, axis)
    count = tf.cast(tf.math.count_nonzero(mask), tf.float32)
    return Loss(tf.reduce_sum(tf.where(mask, x, 0.0)), count)


def label_cross_entropy(
    logits: tf.Tensor, labels: tf.Tensor, smoothing: float = 0.0
) -> tf.Tensor:
    """logits [..., classes], labels [...] -> [...]"""
    if not smoothing:
        return tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
    share = smoothing / logits.shape[-1]
    target = tf.one_hot(labels, logits.shape[-1], 1 - smoothing + share, share)
    return tf.nn.softmax_cross_entropy_with_logits(target, logits)  # one fused kernel


def soft_cross_entropy(
    logits: tf.Tensor, target: tf.Tensor, smoothing: float = 0.0
) -> tf.Tensor:
    """logits [..., classes], probabilities [..., classes] -> [...]"""
    target = (1 - smoothing) * target + smoothing / logits.shape[-1]
    return -tf.reduce_sum(target * tf.nn.log_softmax(logits), -1)


def ctc_loss(
    x: tf.Tensor, lens: tf.Tensor, labels: tf.Tensor, label_lens: tf.Tensor, blank: int
) -> Loss:
    """CTC of logits, counted in labels. A row that has no alignment is left out."""
    real = tf.sequence_mask(label_lens, tf.shape(labels)[1])
    repeats = real[:, 1:] & tf.equal(labels[:, 1:], labels[:, :-1])
    fits = label_lens + tf.reduce_sum(tf.cast(repeats, tf.int32), 1) <= lens
    fits &= ~tf.reduce_any(real & tf.equal(labels, blank), 1) & (label_lens > 0)
    # The kernel wants the blank last and no empty axis. Older ones fail on no labels.
    silent = tf.where(tf.sequence_mask(tf.where(label_lens > 0, 0, lens)))
    x = tf.pad(tf.roll(x, -blank - 1, 2), [[0, 1], [0, 1], [0, 0]])
    labels = tf.pad((labels - blank - 1) % x.shape[-1], [[0, 1], [0, 1]])
    lens, counts = (tf.pad(tf.where(fits, n, 0), [[0, 1]]) for n in (lens, label_lens))
    at = tf.where(tf.sequence_mask(tf.maximum(counts, 1)))
    target = tf.SparseTensor(at, tf.gather_nd(labels, at), tf.shape(labels, tf.int64))
    options = {"ignore_longer_outputs_than_inputs": True, "time_major": False}
    total = tf.reduce_sum(tf.compat.v1.nn.ctc_loss(target, x, lens, **options))
    total -= tf.reduce_sum(tf.nn.log_softmax(tf.gather_nd(x, silent))[:, -1])
    return Loss(total, tf.cast(tf.reduce_sum(counts), tf.float32))


# Stands for log(0). With -inf, the gradients of unreachable states would be NaN.
LOG_ZERO = -1e30


def lattice_loss(
    moves: tf.Tensor, steps: tf.Tensor, ends: tf.Tensor, counts: tf.Tensor
) -> Loss:
    """-log of the sum over all paths from state 0 to one of `ends` [batch, state].

    `moves[b, n, s, k]` is the log-probability of going from state s - k to s in step n.
    Row b takes `steps[b]` steps. A row that has no path is left out.
    """
    reach = moves.shape[-1]
    moves = tf.pad(moves, [[0, 0], [0, 1], [0, 0], [0, 0]])  # a loop needs one step
    moves = tf.transpose(tf.maximum(moves, LOG_ZERO), [1, 0, 2, 3])
    active = tf.range(tf.shape(moves)[0])[:, None, None] < steps[:, None]

    def step(scores: tf.Tensor, inputs: tuple) -> tf.Tensor:
        wide = tf.pad(scores, [[0, 0], [reach, 0]], constant_values=LOG_ZERO)
        sources = tf.stack([wide[:, reach - k : -k or None] for k in range(reach)], -1)
        moved = tf.reduce_logsumexp(sources + inputs[0], -1)
        return tf.ensure_shape(tf.where(inputs[1], moved, scores), scores.shape)

    is_first = tf.equal(tf.range(tf.shape(ends)[1]), 0)
    start = tf.where(is_first, tf.zeros_like(ends, tf.float32), LOG_ZERO)
    scores = tf.foldl(step, (moves, active), start)
    rows = tf.reduce_logsumexp(tf.where(ends, scores, LOG_ZERO), 1)
    left_out = rows < LOG_ZERO / 2
    count = tf.cast(tf.reduce_sum(tf.where(left_out, 0, counts)), tf.float32)
    return Loss(tf.reduce_sum(tf.where(left_out, 0.0, -rows)), count)


def dense_ctc_loss(
    x: tf.Tensor, lens: tf.Tensor, labels: tf.Tensor, label_lens: tf.Tensor, blank: int
) -> Loss:
    """CTC of logits, counted in labels. A row that has no alignment is left out."""
    state = tf.range(2 * tf.shape(labels)[1] + 1)  # blank, label 0, blank, label 1, ...
    is_label = tf.equal(state % 2, 1)
    labels = tf.gather(tf.pad(labels, [[0, 0], [0, 1]]), state // 2, axis=1)
    symbols = tf.where(is_label, labels, blank)
    log_probs = tf.maximum(tf.nn.log_softmax(x), LOG_ZERO)
    emit = tf.matmul(log_probs, tf.one_hot(symbols, x.shape[-1]), transpose_b=True)
    emit = tf.where((is_label & tf.equal(symbols, blank))[:, None], LOG_ZERO, emit)
    may_skip = tf.not_equal(symbols, tf.pad(symbols, [[0, 0], [2, 0]])[:, :-2])
    moves = tf.stack([emit, emit, tf.where(may_skip[:, None], emit, LOG_ZERO)], -1)
    ends = tf.equal((state + 1) // 2, label_lens[:, None])
    return lattice_loss(moves, lens, ends, label_lens)


def transducer_loss(
    x: tf.Tensor,
    lens: tf.Tensor,
    labels: tf.Tensor,
    label_lens: tf.Tensor,
    blank: int,
    monotonic: bool = False,
) -> Loss:
    """The full sum over logits [batch, time, labels + 1, classes], counted in labels."""
    log_probs = tf.nn.log_softmax(x)
    labels = tf.pad(labels, [[0, 0], [0, 1]])[:, None]
    chosen = tf.equal(labels[..., None], tf.range(x.shape[-1]))
    emit = tf.reduce_sum(tf.where(chosen, log_probs, 0.0), -1)
    may_emit = padding_mask(emit, lens) & tf.not_equal(labels, blank)
    emit = tf.where(may_emit, emit, LOG_ZERO)
    stay, state = log_probs[..., blank], tf.range(tf.shape(x)[2])
    if not monotonic:
        # A label takes no frame, so step n holds the cells with frame + state = n.
        stay, emit, lens = skew_lattice(stay), skew_lattice(emit), lens + label_lens
    moves = tf.stack([stay, tf.pad(emit, [[0, 0], [0, 0], [1, 0]])[..., :-1]], -1)
    return lattice_loss(moves, lens, tf.equal(state, label_lens[:, None]), label_lens)


def skew_lattice(x: tf.Tensor) -> tf.Tensor:
    """[batch, time, state] -> [batch, time + state, state], column s delayed by s."""
    batch, frames, states = tf.unstack(tf.shape(x))
    steps, x = frames + states, tf.transpose(x, [0, 2, 1])
    x = tf.pad(x, [[0, 0], [0, 0], [0, states + 1]], constant_values=LOG_ZERO)
    x = tf.reshape(x, [batch, states * (steps + 1)])[:, : states * steps]
    return tf.transpose(tf.reshape(x, [batch, states, steps]), [0, 2, 1])


def weight_decay_loss(
    parameters: dict[str, tf.Variable], *paths: str, min_rank: int = 0
) -> Loss:
    """The sum of the squares of the trainable weights under `paths`, or of all."""
    prefixes = tuple(f"{path}." for path in paths) or ""
    squares = [
        tf.reduce_sum(tf.square(weight))
        for path, weight in sorted(parameters.items())
        if f"{path}.".startswith(prefixes)
        and weight.trainable
        and weight.shape.rank >= min_rank
    ]
    return Loss(tf.add_n(squares), tf.ones([]))
