"""Losses. Each gives a sum and a count, so that batches and replicas add up exactly."""

from __future__ import annotations

import math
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
    total = tf.reduce_sum(tf.where(mask, x, 0.0))
    return Loss(total, count)


def loss_of_rows(losses: tf.Tensor, fits: tf.Tensor, counts: tf.Tensor) -> Loss:
    """Sums the `losses` and the `counts` of the rows that fit. All are [batch]."""
    count = tf.reduce_sum(tf.where(fits, tf.cast(counts, tf.float32), 0.0))
    total = tf.reduce_sum(tf.where(fits, losses, 0.0))
    return Loss(total, count)


def zero_unless(mask: tf.Tensor, x: tf.Tensor) -> tf.Tensor:
    """For what goes into a loss: masking its result alone lets NaN into gradients."""
    return tf.where(mask, x, tf.zeros([], x.dtype))


def label_cross_entropy(
    logits: tf.Tensor, labels: tf.Tensor, smoothing: float = 0.0
) -> tf.Tensor:
    """logits [..., classes], labels [...] -> [...]"""
    if not smoothing:
        return tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
    classes = logits.shape[-1]
    share = smoothing / classes
    target = tf.one_hot(
        labels, classes, on_value=1 - smoothing + share, off_value=share
    )
    return tf.nn.softmax_cross_entropy_with_logits(target, logits)  # one fused kernel


def soft_cross_entropy(
    logits: tf.Tensor, target: tf.Tensor, smoothing: float = 0.0
) -> tf.Tensor:
    """logits [..., classes], probabilities [..., classes] -> [...]"""
    target = (1 - smoothing) * target + smoothing / logits.shape[-1]
    log_probs = tf.nn.log_softmax(logits)
    # 0 * log(0) counts as 0.
    is_ruled_out = tf.equal(target, 0) & tf.equal(log_probs, -math.inf)
    return -tf.reduce_sum(target * tf.where(is_ruled_out, 0.0, log_probs), axis=-1)


def weight_decay_loss(
    parameters: dict[str, tf.Variable], *paths: str, min_rank: int = 0
) -> Loss:
    """The sum of the squares of the trainable weights under `paths`, or of all."""
    squares = []
    for path, weight in sorted(parameters.items()):
        is_listed = not paths or any(f"{path}.".startswith(f"{p}.") for p in paths)
        if is_listed and weight.trainable and weight.shape.rank >= min_rank:
            squares.append(tf.reduce_sum(tf.square(weight)))
    return Loss(tf.add_n(squares), tf.ones([]))
