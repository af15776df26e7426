"""SpecAugment, from a random stream of its own."""

from __future__ import annotations

import tensorflow as tf

from codegen.templates.tensorflow.blocks.dropout import random_fractions
from codegen.templates.tensorflow.blocks.padding import Size, tensor_shape


class SpecAugment(tf.Module):
    """In training, hides random spans of x [batch, time, ..., feature] in each row."""

    def __init__(
        self,
        stream: tf.random.Generator,
        *,
        time_masks: tuple[int, int] = (2, 8),  # the least and the most
        frames_per_time_mask: int | None = None,
        max_time_width: int = 20,
        feature_masks: tuple[int, int] = (2, 5),
        max_feature_width: int,
        value: float = 0.0,
    ) -> None:
        super().__init__()
        self.stream = stream
        self.time_masks = time_masks
        self.frames_per_time_mask = frames_per_time_mask
        self.max_time_width = max_time_width
        self.feature_masks = feature_masks
        self.max_feature_width = max_feature_width
        self.value = value

    def __call__(
        self,
        x: tf.Tensor,
        lens: tf.Tensor,
        training: bool,
        strength: tf.Tensor | float = 1.0,
    ) -> tf.Tensor:
        if not training:
            return x
        batch, time, *others, dim = tensor_shape(x)
        strength = tf.clip_by_value(strength, 0.0, 1.0)

        least, most = self.time_masks
        slots = most
        if self.frames_per_time_mask:
            slots = tf.maximum(most, time // self.frames_per_time_mask)
            most = tf.maximum(most, lens // self.frames_per_time_mask)
        counts = self._counts(batch, least, most, strength)
        frames = self._spans(lens, time, counts, slots, self.max_time_width)

        least, most = self.feature_masks
        counts = self._counts(batch, least, most, strength)
        dims = tf.fill([batch], dim)
        features = self._spans(dims, dim, counts, most, self.max_feature_width)

        hidden = frames[:, :, None] | features[:, None, :]  # [batch, time, feature]
        hidden = tf.reshape(hidden, [batch, time, *[1] * len(others), dim])
        return tf.where(hidden, self.value, x)

    def _counts(
        self, batch: Size, least: int, most: Size, strength: tf.Tensor
    ) -> tf.Tensor:
        """How many spans each row gets, [batch]."""
        least = tf.floor(strength * tf.cast(least, tf.float32))
        most = tf.floor(strength * tf.cast(most, tf.float32))
        share = random_fractions(self.stream, [batch])
        return tf.cast(least + tf.floor(share * (most - least + 1)), tf.int32)

    def _spans(
        self,
        lens: tf.Tensor,
        size: Size,
        counts: tf.Tensor,
        slots: Size,  # at least the greatest count, from padded sizes alone
        max_width: int,
    ) -> tf.Tensor:
        """[batch, size], true in spans that start at distinct places within `lens`."""
        batch = tf.shape(lens)[0]
        slots = tf.minimum(slots, size)
        places = tf.range(size)

        # The places with the highest random scores are the starts.
        scores = random_fractions(self.stream, [batch, size])
        scores = tf.where(places < lens[:, None], scores, -1)
        starts = tf.math.top_k(scores, slots).indices  # [batch, slots]

        widths = 1 + self.stream.uniform([batch, slots], 0, max_width, tf.int32)
        is_used = tf.range(slots) < tf.minimum(counts, lens)[:, None]
        widths = tf.where(is_used, widths, 0)
        offsets = places - starts[:, :, None]  # [batch, slots, size]
        return tf.reduce_any((offsets >= 0) & (offsets < widths[:, :, None]), axis=1)
