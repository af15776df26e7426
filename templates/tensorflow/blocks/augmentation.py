"""SpecAugment, from a random stream of its own."""

from __future__ import annotations

import tensorflow as tf

from codegen.templates.tensorflow.blocks.dropout import random_fractions
from codegen.templates.tensorflow.blocks.padding import tensor_shape


class SpecAugment(tf.Module):
    """In training, hides random spans of x [batch, time, ..., feature] in each row."""

    def __init__(
        self,
        stream: tf.random.Generator,
        *,
        time_masks: tuple[int, int] = (2, 8),
        frames_per_time_mask: int | None = None,
        max_time_width: int = 20,
        feature_masks: tuple[int, int] = (2, 5),
        max_feature_width: int,
        value: float = 0.0,
    ) -> None:
        super().__init__()
        self.stream, self.value = stream, value
        self.time = (time_masks, max_time_width, frames_per_time_mask)
        self.feature = (feature_masks, max_feature_width, None)

    def __call__(
        self, x: tf.Tensor, lens: tf.Tensor, training: bool, strength: tf.Tensor = 1.0
    ) -> tf.Tensor:
        if not training:
            return x
        batch, time, *others, dim = tensor_shape(x)
        strength, ones = tf.clip_by_value(strength, 0.0, 1.0), [1] * len(others)
        frames = self._spans(lens, time, strength, *self.time)
        features = self._spans(tf.fill([batch], dim), dim, strength, *self.feature)
        hidden = frames[:, :, None] | features[:, None, :]
        return tf.where(tf.reshape(hidden, [batch, time, *ones, dim]), self.value, x)

    def _spans(
        self,
        lens: tf.Tensor,
        size: tf.Tensor,
        strength: tf.Tensor,
        counts: tuple[int, int],
        max_width: int,
        spacing: int | None,
    ) -> tf.Tensor:
        """[batch, size], true in spans that start at distinct places within `lens`."""
        (least, most), batch, places = counts, tf.shape(lens)[0], tf.range(size)
        slots = tf.minimum(tf.maximum(most, size // spacing if spacing else 0), size)
        most = tf.maximum(most, lens // spacing if spacing else 0)
        least, most = (
            tf.floor(strength * tf.cast(n, "float32")) for n in (least, most)
        )
        share = random_fractions(self.stream, [batch])
        count = least + tf.floor(share * (most - least + 1))
        count = tf.minimum(tf.cast(count, tf.int32), lens)
        scores = random_fractions(self.stream, [batch, size])
        scores = tf.where(places < lens[:, None], scores, -1)
        starts = tf.math.top_k(scores, slots).indices
        widths = 1 + self.stream.uniform([batch, slots], 0, max_width, tf.int32)
        widths = tf.where(tf.range(slots) < count[:, None], widths, 0)
        offsets = places - starts[:, :, None]
        return tf.reduce_any((offsets >= 0) & (offsets < widths[:, :, None]), axis=1)
