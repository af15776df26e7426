"""Connectionist temporal classification, by the forward-backward algorithm.

TensorFlow's own kernel runs only on a CPU, and takes the softmax before the logarithm,
so that logits which lie 88 apart give `inf`. This stays in log space, on any device.
"""

from __future__ import annotations

import math

import tensorflow as tf

from codegen.templates.tensorflow.blocks.losses import Loss, loss_of_rows
from codegen.templates.tensorflow.blocks.padding import tensor_shape


def ctc_loss(
    x: tf.Tensor, lens: tf.Tensor, labels: tf.Tensor, label_lens: tf.Tensor, blank: int
) -> Loss:
    """CTC of logits, counted in labels. A row that has no alignment is left out."""
    batch, label_size = tensor_shape(labels)
    is_label = tf.sequence_mask(label_lens, label_size)
    is_repeat = is_label[:, 1:] & tf.equal(labels[:, 1:], labels[:, :-1])
    needed_frames = label_lens + tf.reduce_sum(tf.cast(is_repeat, tf.int32), axis=1)
    holds_blank = tf.reduce_any(is_label & tf.equal(labels, blank), axis=1)
    fits = (needed_frames <= lens) & ~holds_blank

    # An alignment goes through the states: blank, label 0, blank, label 1, ..., blank.
    pairs = tf.stack([labels, tf.fill([batch, label_size], blank)], axis=-1)
    symbols = tf.reshape(pairs, [batch, 2 * label_size])
    symbols = tf.pad(symbols, [[0, 0], [1, 0]], constant_values=blank)
    losses = ctc_row_losses(x, lens, symbols, last_state=2 * label_lens)
    return loss_of_rows(losses, fits, label_lens)


def ctc_row_losses(
    x: tf.Tensor, lens: tf.Tensor, symbols: tf.Tensor, last_state: tf.Tensor
) -> tf.Tensor:
    """logits [batch, time, classes], symbols [batch, state] -> [batch]"""

    @tf.custom_gradient
    def row_losses(logits: tf.Tensor) -> tuple:
        batch, time, classes = tensor_shape(logits)
        log_probs = tf.nn.log_softmax(tf.stop_gradient(logits))
        emissions = tf.gather(log_probs, symbols, axis=2, batch_dims=1)
        log_total, shares = ctc_forward_backward(emissions, lens, symbols, last_state)

        def gradient(d_losses: tf.Tensor) -> tf.Tensor:
            # A class's probability, less the share of the alignments that emit it.
            places = symbols + classes * tf.range(batch)[:, None]
            emitted = tf.math.unsorted_segment_sum(shares, places, batch * classes)
            emitted = tf.reshape(emitted, [batch, classes, time])
            slopes = tf.exp(log_probs) - tf.transpose(emitted, [0, 2, 1])
            counts = tf.sequence_mask(lens, time) & (log_total != -math.inf)[:, None]
            scale = tf.where(counts, d_losses[:, None], 0.0)  # [batch, time]
            return tf.math.multiply_no_nan(slopes, scale[:, :, None])

        return -log_total, gradient

    return row_losses(x)


@tf.function(autograph=False, reduce_retracing=True)  # an eager loop is far slower
def ctc_forward_backward(
    emissions: tf.Tensor,  # [batch, time, state], log-probabilities
    lens: tf.Tensor,
    symbols: tf.Tensor,  # [batch, state]
    last_state: tf.Tensor,  # [batch]
) -> tuple[tf.Tensor, tf.Tensor]:
    """Gives the log-probability of all alignments [batch], and the share of it that
    passes each state in each frame [batch, state, time].
    """
    batch, time, states = tensor_shape(emissions)
    state = tf.range(states)[:, None]
    at_first = tf.where(state == tf.zeros_like(last_state), 0.0, -math.inf)
    at_last = tf.where(state == last_state, 0.0, -math.inf)  # [state, batch]

    # In the padding, which gains a frame, all alignments wait in their last state.
    emissions = tf.pad(emissions, [[0, 0], [0, 1], [0, 0]])
    emissions = tf.transpose(emissions, [1, 2, 0])  # [time + 1, state, batch]
    is_real = tf.range(time + 1)[:, None, None] < lens
    emissions = tf.where(is_real, emissions, at_last)

    # Backward is forward with time and states reversed, so one loop does both.
    symbols = tf.transpose(symbols)
    both = ctc_forward(
        emissions=tf.concat([emissions, tf.reverse(emissions, [0, 1])], axis=2),
        symbols=tf.concat([symbols, tf.reverse(symbols, [0])], axis=1),
        start=tf.concat([at_first, tf.reverse(at_last, [0])], axis=1),
    )
    arriving, leaving = tf.split(both, 2, axis=2)
    through = arriving + emissions + tf.reverse(leaving, [0, 1])
    log_total = tf.gather(tf.transpose(through[-1]), last_state, batch_dims=1)
    through = tf.transpose(through[:-1], [2, 1, 0])
    weights = tf.exp(through - tf.reduce_max(through, axis=1, keepdims=True))
    return log_total, weights / tf.reduce_sum(weights, axis=1, keepdims=True)


def ctc_forward(
    emissions: tf.Tensor,  # [time, state, batch]
    symbols: tf.Tensor,  # [state, batch]
    start: tf.Tensor,  # [state, batch]
) -> tf.Tensor:
    """The log-probability of arriving in each state, before that frame's emission."""
    # Only the blank between two different labels may be skipped.
    two_before = tf.pad(symbols, [[2, 0], [0, 0]])[:-2]
    skip = tf.where(symbols != two_before, 0.0, -math.inf)
    no_states = tf.fill([2, tf.shape(start)[1]], -math.inf)

    def step(arrived: tf.Tensor, emitted: tf.Tensor) -> tf.Tensor:
        stayed = arrived + emitted
        shifted = tf.concat([no_states, stayed], axis=0)
        moved = shifted[1:-1]
        skipped = shifted[:-2] + skip
        # The peak must be finite, even in a state that no alignment reaches.
        peak = tf.maximum(stayed, moved)
        peak = tf.maximum(peak, tf.maximum(skipped, start.dtype.min))
        total = tf.exp(stayed - peak) + tf.exp(moved - peak) + tf.exp(skipped - peak)
        return tf.ensure_shape(tf.math.log(total) + peak, arrived.shape)

    earlier = tf.concat([tf.zeros_like(emissions[:1]), emissions[:-1]], axis=0)
    return tf.scan(step, earlier, start)
