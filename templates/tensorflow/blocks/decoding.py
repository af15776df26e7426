"""Decoding without a search."""

from __future__ import annotations

import tensorflow as tf


def ctc_best_path(
    x: tf.Tensor, lens: tf.Tensor, blank: int, before: tf.Tensor | None = None
) -> tuple[tf.Tensor, tf.Tensor]:
    """x [batch, time, classes] -> labels [batch, time], and how many each row has

    `before` [batch, 1] is the best class of a frame before these.
    """
    best = tf.argmax(x, axis=-1, output_type=tf.int32)
    rows, frames = tf.unstack(tf.shape(best))
    first = tf.fill([rows, 1], blank) if before is None else before
    previous = tf.concat([first, best], axis=1)[:, :-1]
    is_new = tf.not_equal(best, blank) & tf.not_equal(best, previous)
    kept = tf.cast(is_new & (tf.range(frames) < lens[:, None]), tf.int32)
    # Each frame adds its label, or zero, to the first free place in its row.
    row_starts = frames * tf.range(rows)[:, None]
    places = row_starts + tf.cumsum(kept, axis=1, exclusive=True)
    labels = tf.math.unsorted_segment_sum(kept * best, places, rows * frames)
    return tf.reshape(labels, [rows, frames]), tf.reduce_sum(kept, axis=1)
