"""Pooling, with every kind of padding and every remainder of length by stride."""

import numpy as np

from tests.conformance.entry import Entry, Input
from tests.helpers.reference import pool

ENTRIES = [
    Entry(
        "pool",
        lengths={"time": range(10)},
        network="""
            valid: pool(x, mode=max, size=2)
            same: pool(x, mode=max, size=4, stride=3, padding=same)
            halved: pool(x + 1, mode=average, size=3, stride=2, padding=same)
            causal: pool(x, mode=average, size=3, stride=1, padding=causal)
            wide: {class: pool, from: x, mode: max, size: 2, padding: [3, 2]}
        """,
        expected={
            "valid": lambda x: pool(x, np.max, 2),
            "same": lambda x: pool(x, np.max, 4, 3, "same"),
            "halved": lambda x: pool(x + 1, np.mean, 3, 2, "same"),
            "causal": lambda x: pool(x, np.mean, 3, 1, "causal"),
            "wide": lambda x: pool(x, np.max, 2, padding=(3, 2)),
        },
        edits={
            "mode": ("mode=max", "mode=average"),
            "size": ("size=4", "size=5"),
            "stride": ("stride=3", "stride=2"),
            "padding": ("padding=causal", "padding=same"),
        },
    ),
    Entry(
        "pool_along_other_axes",
        classes=["pool"],
        inputs={"x": Input("batch, time, other, vocab")},
        network="""
            inner: pool(x, mode=max, size=2, padding=same, axis=other)
            static: pool(x, mode=average, size=4, stride=2, padding=same, axis=vocab)
            both: {class: pool, from: x, mode: max, size: 2, axes: [time, vocab]}
        """,
        expected={
            "inner": lambda x: pool(x, np.max, 2, padding="same", axis=1),
            "static": lambda x: pool(x, np.mean, 4, 2, "same", axis=2),
            "both": lambda x: pool(pool(x, np.max, 2), np.max, 2, axis=2),
        },
        edits={
            "axis": ("axis=other", "axis=time"),
            "axes": ("axes: [time, vocab]", "axes: [other, vocab]"),
        },
    ),
]
