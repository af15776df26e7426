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


def make_gain(size, first):
    """The stored spec `python_module.yaml` of format 1 makes it too."""
    import tensorflow as tf

    class Gain(tf.Module):
        def __init__(self):
            super().__init__()
            self.gains = [tf.Variable(tf.fill([size], first))]

        def __call__(self, x, lens):
            return x * self.gains[0] + tf.cast(lens, tf.float32)[:, None, None]

    return Gain()


ENTRIES = [
    Entry(
        "python_module",
        network=f"""
            own:
              class: python_module
              from: x
              module: {__name__}:make_gain
              kwargs: {{size: feature, first: 0.5}}
              lengths: true
        """,
        expected={"own": lambda x, w: x * w["own.gains.0"] + len(x)},
        in_torch=False,
        edits={
            "module": ("make_gain", "other"),
            "shape": ("from: x", "from: x\n    shape: [batch]"),
            "dtype": ("from: x", "from: x\n    dtype: int32"),
            "lengths": ("lengths: true", "lengths: false"),
            "kwargs": ("0.5", "0.6"),
            "version": ("from: x", "from: x\n    version: 2"),
        },
    ),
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
