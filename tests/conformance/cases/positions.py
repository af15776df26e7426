"""Positional encodings and embeddings over whole sequences."""

import numpy as np

from tests.conformance.entry import Entry, Input


def vaswani(length, size, base=10000, offset=0):
    y = np.zeros([length, size])
    for p, i in np.ndindex(length, size):
        angle = (p + offset) / base ** ((i - i % 2) / size)
        y[p, i] = np.cos(angle) if i % 2 else np.sin(angle)
    return y


def whisper(length, size):
    angles = np.outer(np.arange(length), np.geomspace(1, 1e-4, size // 2))
    return np.hstack([np.sin(angles), np.cos(angles), np.zeros([length, size % 2])])


ENTRIES = [
    Entry(
        "positional_encoding",
        classes=["positional_encoding", "positional_embedding"],
        inputs={"x": Input("batch, time, heads, wide")},
        static_dims={"heads": 2, "wide": 7},
        network="""
            plain: x * positional_encoding(x)
            halves: positional_encoding(x, layout=concatenated)
            across: positional_encoding(x, axis=heads, base=20, offset=-1)
            learned: {class: positional_embedding, from: x, max_length: 5, offset: 1}
        """,
        expected={
            "plain": lambda x: x * vaswani(len(x), 7)[:, None],
            "halves": lambda x: 0 * x + whisper(len(x), 7)[:, None],
            "across": lambda x: 0 * x + vaswani(2, 7, base=20, offset=-1),
            "learned": lambda x, w: 0 * x
            + w["learned.weight"][np.minimum(np.arange(len(x)) + 1, 4), None],
        },
        edits={
            "layout": ("concatenated", "interleaved"),
            "axis": ("axis=heads", "axis=time"),
            "base": ("base=20", "base=30"),
            "offset": ("offset=-1", "offset=2"),
            "positional_embedding.max_length": ("max_length: 5", "max_length: 6"),
            "positional_embedding.offset": ("offset: 1", "offset: 2"),
            "positional_embedding.axis": ("offset: 1", "offset: 1, axis: heads"),
            "positional_embedding.weight_init": (
                "offset: 1",
                "offset: 1, weight_init: normal",
            ),
        },
    ),
]
