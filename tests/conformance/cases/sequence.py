"""Layers that read along one axis."""

import numpy as np

from tests.conformance.entry import Entry, Input
from tests.helpers.reference import last, log_softmax, softmax

ENTRIES = [
    Entry(
        "softmax",
        classes=["softmax", "log_softmax"],
        inputs={"x": Input("batch, time, heads, feature")},
        network="""
            p: softmax(x)
            p_heads: softmax(x, axis=heads)
            p_time: softmax(x + 200, axis=time)
            log_p: log_softmax(x)
            log_p_time: log_softmax(x, axis=time)
        """,
        expected={
            "p": lambda x: softmax(x),
            "p_heads": lambda x: softmax(x, axis=1),
            "p_time": lambda x: softmax(x + 200, axis=0),
            "log_p": lambda x: log_softmax(x),
            "log_p_time": lambda x: log_softmax(x, axis=0),
        },
        edits={
            "softmax.axis": ("softmax(x, axis=heads)", "softmax(x, axis=time)"),
            "log_softmax.axis": ("log_softmax(x)", "log_softmax(x, axis=heads)"),
        },
    ),
    Entry(
        "softmax_among_many_axes",
        classes=["softmax", "log_softmax"],
        inputs={"x": Input("batch, time, other, heads, feature, hidden")},
        network="""
            p: softmax(x)
            p_heads: softmax(x, axis=heads)
            p_other: softmax(x, axis=other)
            log_p: log_softmax(x)
        """,
        expected={
            "p": lambda x: softmax(x),
            "p_heads": lambda x: softmax(x, axis=2),
            "p_other": lambda x: softmax(x, axis=1),
            "log_p": lambda x: log_softmax(x),
        },
    ),
    Entry(
        "last",
        inputs={
            "x": Input(),
            "grid": Input("batch, time, other, feature"),
            "counts": Input("batch, time", dtype="int32"),
        },
        network="""
            final: last(x + 1)
            inner: last(grid, axis=other)
            outer: last(grid, axis=time)
            count: last(counts)
        """,
        expected={
            "final": lambda x: last(x + 1),
            "inner": lambda grid: last(grid, axis=1),
            "outer": lambda grid: last(grid),
            "count": lambda counts: last(counts),
        },
        edits={"axis": ("axis=other", "axis=time")},
    ),
    Entry(
        "concat",
        inputs={
            "x": Input("batch, time, heads, feature"),
            "y": Input("batch, heads, time, feature"),
        },
        network="""
            wide: concat(x, y, x)
            tall: concat(x, y, axis=heads)
        """,
        expected={
            "wide": lambda x, y: np.concatenate([x, y.swapaxes(0, 1), x], axis=2),
            "tall": lambda x, y: np.concatenate([x, y.swapaxes(0, 1)], axis=1),
        },
        edits={"axis": ("axis=heads", "axis=feature")},
    ),
]
