"""Recurrent layers over whole sequences."""

from tests.conformance.entry import Entry, Input
from tests.reference import lstm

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
]
