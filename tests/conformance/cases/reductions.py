"""Reductions and products."""

import numpy as np

from tests.conformance.entry import Entry, Input
from tests.helpers.reference import linear, softmax


def reduced(function, x, axis):
    """`function` along `axis`, or zeros if there is nothing to reduce."""
    return function(x, axis=axis) if x.size else np.zeros_like(x.sum(axis))


def logsumexp(x, axis):
    return np.log(np.exp(x).sum(axis))


def attention(x, w):
    query, key = (linear(x, w, name).reshape(-1, 2, 2) for name in ("query", "key"))
    heads = [softmax(query[:, h] @ key[:, h].T / 2**0.5) @ key[:, h] for h in (0, 1)]
    return np.hstack(heads)


NUMERIC = {
    "sum": np.sum,
    "mean": np.mean,
    "max": np.max,
    "min": np.min,
    "logsumexp": logsumexp,
}

ENTRIES = [
    Entry(
        "reductions",
        classes=[f"reduce_{name}" for name in NUMERIC],
        inputs={"x": Input("batch, time, other, feature")},
        lengths={"time": (3, 0, 1, 2), "other": (2, 3, 0, 1)},
        network="\n".join(
            f"{name}_{part}: reduce_{name}({arguments})"
            for name in NUMERIC
            for part, arguments in {
                "one": "x + 1, axis=other",
                "all": "x - 1, axis=[feature, time, other]",
            }.items()
        ),
        expected={
            f"{name}_{part}": lambda x, f=f, shift=shift, axis=axis: reduced(
                f, x + shift, axis
            )
            for name, f in NUMERIC.items()
            for part, shift, axis in (("one", 1, 1), ("all", -1, (0, 1, 2)))
        },
        edits={
            f"reduce_{name}.axis": (
                f"{name}(x + 1, axis=other",
                f"{name}(x + 1, axis=time",
            )
            for name in NUMERIC
        },
    ),
    Entry(
        "reductions_without_gradients",
        classes=["argmax", "argmin", "reduce_any", "reduce_all"],
        inputs={"i": Input(dtype="int32")},
        network="""
            best: one_hot(argmax(i))
            worst: argmin(i)
            peak: argmax(i - 9.0, axis=time)
            dip: argmin(i + 9, axis=time)
            some: reduce_any(i < 1, axis=time)
            every: reduce_all(i > 0, axis=time)
            count: sum(i > 0)
            average: mean(i)
            top: reduce_max(i - 9, axis=time)
        """,
        expected={
            "best": lambda i: np.eye(3)[i.argmax(1)],
            "worst": lambda i: i.argmin(1),
            "peak": lambda i: reduced(np.argmax, i, 0),
            "dip": lambda i: reduced(np.argmin, i, 0),
            "some": lambda i: (i < 1).any(0),
            "every": lambda i: (i > 0).all(0),
            "count": lambda i: (i > 0).sum(1),
            "average": lambda i: i.mean(1),
            "top": lambda i: reduced(np.max, i - 9, 0),
        },
        edits={
            "argmax.axis": ("9.0, axis=time", "9.0"),
            "argmin.axis": ("argmin(i)", "argmin(i, axis=time)"),
            "reduce_any.axis": ("i < 1, axis=time", "i < 1"),
            "reduce_all.axis": ("i > 0, axis=time", "i > 0"),
        },
    ),
    Entry(
        "dot_and_attention_by_hand",
        classes=["dot", "copy_dim"],
        inputs={"x": Input(), "y": Input("other, batch, feature")},
        network="""
            pairs: dot(x + 1, y)
            total: dot(x + 1, x + 2, reduce=[time, feature])
            outer: dot(last(x), sum(y), reduce=[])

            source: copy_dim(x)
            query: {class: linear, from: x, out_dim: hidden}
            key: {class: linear, from: source, out_dim: hidden}
            q: split_dims(query, dims=[heads, -1])
            k: split_dims(key, dims=[heads, -1])
            weights: softmax(dot(q, k) / sqrt(2), axis=source.time)
            context: dot(weights, k, reduce=source.time)
            attended: merge_dims(context, axes=[heads, dim_of(k)])
        """,
        expected={
            "pairs": lambda x, y: (x + 1) @ y.T,
            "total": lambda x: np.sum((x + 1) * (x + 2)),
            "outer": lambda x, y: np.outer(y.sum(1), x[-1:].sum(0)),
            "attended": attention,
        },
        edits={"reduce": ("reduce=[time, feature]", "reduce=time")},
    ),
]
