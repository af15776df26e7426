"""A layer that calls the user's own function."""

import numpy as np

from tests.conformance.entry import Entry, Input


def add_total(x, lens, scale):
    """Relies on zeros in the padding of `x`, and leaves NaN in that of its result.

    The stored spec `python.yaml` of format 1 calls it too.
    """
    import tensorflow as tf

    y = x + tf.reduce_sum(x, 1, keepdims=True) * scale[:, None]
    return tf.where(tf.sequence_mask(lens, tf.shape(x)[1])[..., None], y, np.nan)


ENTRIES = [
    Entry(
        "python",
        inputs={"x": Input("feature, time, batch"), "scale": Input("batch, feature")},
        network=f"""
            own:
              class: python
              from: [x + 1, scale]
              function: {__name__}:add_total
              lengths: true
              version: 1
            mixed: own * scale
            diagonal:
              class: python
              from: scale
              function: tensorflow:linalg.diag
              shape: [batch, feature, 3]
              kwargs: {{padding_value: 0}}
        """,
        expected={
            "mixed": lambda x, scale: (x.T + 1 + (x + 1).sum(1) * scale) * scale,
            "diagonal": lambda scale: np.diag(scale),
        },
        in_torch=False,
        edits={
            "function": ("linalg.diag", "linalg.tensor_diag"),
            "shape": ("feature, 3]", "feature, 4]"),
            "dtype": ("feature, 3]", "feature, 3]\n    dtype: int32"),
            "lengths": ("lengths: true", "lengths: false"),
            "kwargs": ("padding_value: 0", "padding_value: 1"),
            "version": ("version: 1", "version: 2"),
        },
    ),
]
