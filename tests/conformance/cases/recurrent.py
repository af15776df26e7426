"""Recurrent layers over whole sequences."""

import numpy as np

from tests.conformance.entry import Entry, Input
from tests.reference import linear, lstm, sigmoid


def gru(x, w, path, direction=1, bias=True):
    weight = w[f"{path}.recurrent_weight"]
    offset = w[f"{path}.recurrent_bias"] if bias else 0
    projected, size = linear(x, w, path, bias), len(weight)
    y, h = np.zeros([len(x), size]), np.zeros(size)
    for t in range(len(x))[::direction]:
        recurrent = h @ weight + offset
        reset, update = np.split(sigmoid(projected[t] + recurrent)[: 2 * size], 2)
        candidate = np.tanh(projected[t, -size:] + reset * recurrent[-size:])
        y[t] = h = candidate + update * (h - candidate)
    return y


ENTRIES = [
    Entry(
        "lstm",
        network="""
            fw: {class: lstm, from: x, out_dim: hidden}
            bw: {class: lstm, from: x + 1, out_dim: 2, direction: -1, bias: false}
        """,
        expected={
            "fw": lambda x, w: lstm(x, w, "fw"),
            "bw": lambda x, w: lstm(x + 1, w, "bw", direction=-1, bias=False),
        },
        edits={
            "out_dim": ("out_dim: 2", "out_dim: 5"),
            "direction": ("direction: -1", "direction: 1"),
            "bias": ("bias: false", "bias: true"),
            "weight_init": ("from: x,", "from: x, weight_init: he_normal,"),
            "recurrent_init": ("from: x,", "from: x, recurrent_init: orthogonal,"),
            "bias_init": ("from: x,", "from: x, bias_init: ones,"),
        },
    ),
    Entry(
        "lstm_along_one_of_two_axes",
        classes=["lstm"],
        inputs={"x": Input("batch, time, other, feature")},
        network="y: {class: lstm, from: x, out_dim: 2, axis: time, direction: -1}",
        expected={"y": lambda x, w: lstm(x, w, "y", direction=-1)},
        edits={"axis": ("axis: time", "axis: other")},
    ),
    Entry(
        "gru",
        inputs={"x": Input("batch, time, feature"), "z": Input("batch, heads, vocab")},
        network="""
            fw: {class: gru, from: x, out_dim: hidden}
            bw: {class: gru, from: x + 1, out_dim: 2, direction: -1, bias: false}
        """,
        expected={
            "fw": lambda x, w: gru(x, w, "fw"),
            "bw": lambda x, w: gru(x + 1, w, "bw", direction=-1, bias=False),
        },
        edits={
            "out_dim": ("out_dim: 2", "out_dim: 5"),
            "direction": ("direction: -1", "direction: 1"),
            "axis": ("from: x,", "from: z, axis: heads,"),
            "bias": ("bias: false", "bias: true"),
            "weight_init": ("from: x,", "from: x, weight_init: he_normal,"),
            "recurrent_init": ("from: x,", "from: x, recurrent_init: orthogonal,"),
            "bias_init": ("from: x,", "from: x, bias_init: ones,"),
        },
    ),
]
