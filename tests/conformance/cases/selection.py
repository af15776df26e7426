"""Picking values, and converting between numbers and labels."""

import numpy as np

from tests.conformance.entry import Entry, Input


def take(x, positions):
    """The frames of `x` at these positions, and zeros for those outside it."""
    frames = dict(enumerate(x))
    picked = [frames.get(i, np.zeros(x.shape[1:])) for i in np.ravel(positions)]
    return np.reshape(picked, np.shape(positions) + x.shape[1:])


ENTRIES = [
    Entry(
        "gather",
        inputs={
            "x": Input(),
            "where_to": Input("batch, other", dtype="int32"),
            "labels": Input("batch, time", sparse="feature"),
        },
        network="""
            frames: gather(x + 1, position=where_to)
            second: gather(x + 1, position=1)
            column: gather(x, position=2, axis=feature)
            chosen: gather(x, position=labels)
            shuffled: gather(x, position=labels, axis=time)
            looked_up: gather(constant([5, 6, 7]), position=labels, axis=3)
        """,
        expected={
            "frames": lambda x, where_to: take(x + 1, where_to),
            "second": lambda x: take(x + 1, 1),
            "column": lambda x: x[:, 2],
            "chosen": lambda x, labels: x[np.arange(len(x)), labels],
            "shuffled": lambda x, labels: take(x, labels),
            "looked_up": lambda labels: labels + 5.0,
        },
        edits={
            "position": ("position=2", "position=0"),
            "axis": ("axis=feature", "axis=time"),
        },
    ),
    Entry(
        "where_and_labels",
        classes=["where", "cast", "one_hot", "isin"],
        inputs={
            "x": Input(),
            "i": Input("batch, time", dtype="int32"),
            "labels": Input("batch, time", sparse="vocab"),
        },
        network="""
            picked: where(i > 0, x, 2 * x)
            filled: where(x > 0, 1, x)
            numbers: where(i > 0, 1, 0.5)
            kept: one_hot(where(i > 0, labels, 5))
            cut: cast(3 * x, dtype=int32)
            flags: cast(i, dtype=bool)
            marks: one_hot(i, dim=heads)
            position: cast(range(time), sparse=vocab)
            embedded: {class: embedding, from: position, out_dim: 2}
            special: isin(labels, values=[0, 4, 2])
        """,
        expected={
            "picked": lambda x, i: np.where(i[:, None] > 0, x, 2 * x),
            "filled": lambda x: np.where(x > 0, 1, x),
            "numbers": lambda i: np.where(i > 0, 1, 0.5),
            "kept": lambda i, labels: np.eye(6)[np.where(i > 0, labels, 5)],
            "cut": lambda x: np.trunc(3 * x).astype(int),
            "flags": lambda i: i != 0,
            "marks": lambda i: 1.0 * (i[:, None] == [0, 1]),
            "embedded": lambda x, w: w["embedded.weight"][: len(x)],
            "special": lambda labels: np.isin(labels, [0, 2, 4]),
        },
        edits={
            "cast.dtype": ("dtype=bool", "dtype=float32"),
            "cast.sparse": ("sparse=vocab", "sparse=7"),
            "one_hot.dim": ("dim=heads", "dim=hidden"),
            "isin.values": ("[0, 4, 2]", "[0, 4]"),
        },
    ),
]
