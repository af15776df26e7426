"""SpecAugment."""

from __future__ import annotations

import typing


def spec_augment_layer(source: str, spans: dict, value: float) -> dict:
    """In training, sets random spans to `value`. For each of their axes, `spans` has the
    least and the most masks, the greatest width, and the frames that earn another mask.
    """
    options = {"spans": spans, "value": value}
    return {"class": "eval", "from": source, "eval": hide_spans, "eval_locals": options}


def hide_spans(
    source: typing.Callable, self: typing.Any, spans: dict, value: float
) -> typing.Any:
    from returnn.tf.compat import v1 as tf

    x = source(0, as_data=True)

    def hidden() -> typing.Any:
        result = x.placeholder
        batch = x.get_batch_dim()
        for dim, (counts, width, spacing) in spans.items():
            axis = x.get_axis_from_description(dim)
            size = tf.shape(result)[axis]
            lens = tf.fill([batch], size) if dim.dimension else x.dims[axis].dyn_size
            mask = random_spans(lens, size, counts, width, spacing)  # [batch, size]
            if axis < x.batch_dim_axis:
                mask = tf.transpose(mask)
            shape = [1] * x.batch_ndim
            shape[x.batch_dim_axis] = batch
            shape[axis] = size
            result = tf.where_v2(tf.reshape(mask, shape), value, result)
        return tf.ensure_shape(result, x.batch_shape)

    return self.network.cond_on_train(hidden, lambda: x.placeholder)


def random_spans(
    lens: typing.Any,
    size: typing.Any,
    counts: tuple[int, int],
    width: int,
    spacing: int | None,
) -> typing.Any:
    """lens [batch] -> [batch, size], true inside the spans. Their starts all differ."""
    from returnn.tf.compat import v1 as tf

    batch = tf.size(lens)
    least, most = counts
    most = tf.maximum(most, lens // spacing if spacing else 0)
    extra = tf.random.uniform([batch]) * tf.cast(most - least + 1, tf.float32)
    count = tf.minimum(least + tf.cast(extra, tf.int32), lens)  # [batch]
    slots = tf.maximum(tf.reduce_max(count), 0)

    places = tf.range(size)
    order = tf.where_v2(places < lens[:, None], tf.random.uniform([batch, size]), -1.0)
    _, starts = tf.math.top_k(order, slots)  # [batch, slots]
    widths = 1 + tf.random.uniform([batch, slots], 0, width, tf.int32)
    widths *= tf.sequence_mask(count, slots, tf.int32)
    offsets = places - starts[:, :, None]  # [batch, slots, size]
    return tf.reduce_any((offsets >= 0) & (offsets < widths[:, :, None]), axis=1)
