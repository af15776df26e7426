"""The full sum over the paths through a transducer's lattice."""

from __future__ import annotations

import math

import tensorflow as tf

from codegen.templates.tensorflow.blocks.elementwise import log_add_exp
from codegen.templates.tensorflow.blocks.losses import Loss, loss_of_rows
from codegen.templates.tensorflow.blocks.padding import padding_mask, tensor_shape


def transducer_moves(x: tf.Tensor, labels: tf.Tensor, blank: int) -> tf.Tensor:
    """logits [batch, time, state, classes] -> [batch, time, state, 2]

    The log-probabilities of the blank and of the next label. A state is the number of
    labels so far.
    """
    batch, frames, states, classes = tensor_shape(x)
    next_label = tf.pad(labels, [[0, 0], [0, 1]])
    wanted = tf.stack([tf.fill([batch, states], blank), next_label], axis=-1)
    wanted = tf.tile(wanted[:, None], [1, frames, 1, 1])
    cells = tf.range(batch * frames * states * 2) // 2
    places = tf.stack([cells, tf.reshape(wanted, [-1])], axis=1)
    log_probs = tf.nn.log_softmax(tf.reshape(x, [-1, classes]))
    return tf.reshape(tf.gather_nd(log_probs, places), [batch, frames, states, 2])


def transducer_loss(
    moves: tf.Tensor,  # [batch, time, state, 2]
    lens: tf.Tensor,
    labels: tf.Tensor,
    label_lens: tf.Tensor,
    blank: int,
    monotonic: bool = False,
) -> Loss:
    """The full sum, counted in labels. A row without a path is left out."""
    holds_blank = padding_mask(labels, label_lens) & tf.equal(labels, blank)
    needed_frames = label_lens if monotonic else tf.minimum(label_lens, 1)
    fits = (needed_frames <= lens) & ~tf.reduce_any(holds_blank, axis=1)

    stay, emit = tf.unstack(moves, 2, axis=-1)  # [batch, time, state]
    emit = tf.where(padding_mask(emit, lens), emit, -math.inf)
    if not monotonic:
        # A label takes no frame, so step n holds the cells with frame + state = n.
        stay = skew_lattice(stay)
        emit = skew_lattice(emit)
        lens += label_lens
    scores = sum_over_paths(stay, emit, steps=lens)
    is_last = tf.equal(tf.range(tf.shape(scores)[1]), label_lens[:, None])
    losses = -tf.reduce_sum(tf.where(is_last, scores, 0.0), axis=1)
    return loss_of_rows(losses, fits, label_lens)


def sum_over_paths(stay: tf.Tensor, emit: tf.Tensor, steps: tf.Tensor) -> tf.Tensor:
    """The log-probability of each state [batch, state], after a row's `steps`.

    `stay` and `emit` [batch, step, state] are those of keeping a state and leaving it.
    """
    batch, size, states = tensor_shape(stay)
    moves = tf.stack([stay, emit])
    moves = tf.transpose(moves, [2, 0, 1, 3])  # [step, 2, batch, state]
    moves = tf.pad(moves, [[0, 1], [0, 0], [0, 0], [0, 0]])  # a loop needs one step
    is_active = tf.range(size + 1)[:, None, None] < steps[:, None]

    def step(scores: tf.Tensor, inputs: tuple) -> tf.Tensor:
        move, active = inputs
        stayed, left = tf.unstack(scores + move, 2)
        arrived = tf.pad(left, [[0, 0], [1, 0]], constant_values=-math.inf)[:, :-1]
        moved = tf.where(active, log_add_exp(stayed, arrived), scores)
        return tf.ensure_shape(moved, scores.shape)

    start = tf.one_hot(tf.zeros([batch], tf.int32), states, 0.0, -math.inf)
    return tf.foldl(step, (moves, is_active), start)


def skew_lattice(x: tf.Tensor) -> tf.Tensor:
    """[batch, time, state] -> [batch, time + state, state], column s delayed by s."""
    batch, frames, states = tensor_shape(x)
    steps = frames + states
    columns = tf.transpose(x, [0, 2, 1])
    columns = tf.pad(
        columns, [[0, 0], [0, 0], [0, states + 1]], constant_values=-math.inf
    )
    # Read with one place less in each, every column starts one step later.
    flat = tf.reshape(columns, [batch, states * (steps + 1)])[:, : states * steps]
    return tf.transpose(tf.reshape(flat, [batch, states, steps]), [0, 2, 1])
