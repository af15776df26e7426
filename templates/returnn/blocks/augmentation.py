"""SpecAugment."""

from __future__ import annotations

from typing import Any


def spec_augment_layer(source: str, spans: dict, value: float) -> dict:
    """In training, sets random spans to `value`. For each of their axes, `spans` has the
    least and the most masks, the greatest width, and the frames that earn another mask.
    """
    options = {"spans": spans, "value": value}
    return {"class": "eval", "from": source, "eval": hide_spans, "eval_locals": options}


def hide_spans(source: Any, self: Any, spans: dict, value: float) -> Any:
    from returnn.tf.compat import v1 as tf

    x = source(0, as_data=True)

    def hidden() -> Any:
        result, batch = x.placeholder, x.get_batch_dim()
        for dim, ((least, most), width, spacing) in spans.items():
            axis = x.get_axis_from_description(dim)
            size = tf.shape(result)[axis]
            lens = tf.fill([batch], size) if dim.dimension else x.dims[axis].dyn_size
            most = tf.maximum(most, lens // spacing if spacing else 0)
            extra = tf.random.uniform([batch]) * tf.cast(most - least + 1, tf.float32)
            count = tf.minimum(least + tf.cast(extra, tf.int32), lens)
            places, slots = tf.range(size), tf.maximum(tf.reduce_max(count), 0)
            order = tf.random.uniform([batch, size])
            starts = tf.math.top_k(
                tf.where_v2(places < lens[:, None], order, -1.0), slots
            )[1]
            widths = 1 + tf.random.uniform([batch, slots], 0, width, tf.int32)
            widths *= tf.sequence_mask(count, slots, tf.int32)
            offsets = places - starts[:, :, None]
            mask = tf.reduce_any(
                (offsets >= 0) & (offsets < widths[:, :, None]), axis=1
            )
            shape = [1] * x.batch_ndim
            shape[x.batch_dim_axis], shape[axis] = batch, size
            mask = tf.reshape(
                mask if x.batch_dim_axis < axis else tf.transpose(mask), shape
            )
            result = tf.where_v2(mask, value, result)
        return tf.ensure_shape(result, x.batch_shape)

    return self.network.cond_on_train(hidden, lambda: x.placeholder)
