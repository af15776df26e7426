"""Cropping, padding, joining and reversing sequences."""

import numpy as np

from tests.conformance.entry import Entry, Input

SLICES = {
    "tail": ("start=1", slice(1, None)),
    "head": ("stop=3", slice(3)),
    "inner": ("start=1, stop=-1, step=2", slice(1, -1, 2)),
    "early": ("start=1, stop=4, step=2", slice(1, 4, 2)),
    "final": ("start=-2", slice(-2, None)),
    "late": ("start=-4, stop=-1, step=2", slice(-4, -1, 2)),
}


def padded(x, left, right, value=0):
    return np.pad(x, [(left, right)] + [(0, 0)] * (x.ndim - 1), constant_values=value)


def windows(x, size, stride=1):
    found = [x[i : i + size] for i in range(0, len(x) - size + 1, stride)]
    return np.reshape(found, (len(found), size, *x.shape[1:]))


def resized(x, length):
    return padded(x, 0, length)[:length]


def reversed_prefix(x, count):
    return np.concatenate([x[:count][::-1], x[count:]])


ENTRIES = [
    Entry(
        "slice_and_split",
        classes=["slice", "split"],
        lengths={"time": (6, 0, 1, 2, 3, 4)},
        inputs={"x": Input("batch, time, heads, vocab")},
        network="\n".join(
            [
                *(f"{name}: slice(x, {text})" for name, (text, _) in SLICES.items()),
                "static: slice(x, axis=vocab, start=-5, stop=4, step=2)",
                "half: split(x, parts=2, index=1)",
                "rest: split(x, dims=[1, -1, 2], index=1)",
                "first: split(x, axis=heads, parts=2, index=0)",
            ]
        ),
        expected={
            **{name: lambda x, s=s: x[s] for name, (_, s) in SLICES.items()},
            "static": lambda x: x[..., -5:4:2],
            "half": lambda x: x[..., 3:],
            "rest": lambda x: x[..., 1:4],
            "first": lambda x: x[:, :1],
        },
        edits={
            "slice.axis": ("stop=3", "stop=3, axis=vocab"),
            "slice.start": ("start=-2", "start=-3"),
            "slice.stop": ("stop=3", "stop=2"),
            "slice.step": ("step=2", "step=3"),
            "split.axis": ("axis=heads", "axis=vocab"),
            "split.index": ("index=1", "index=0"),
            "split.parts": ("parts=2", "parts=3"),
            "split.dims": ("[1, -1, 2]", "[2, -1, 1]"),
        },
    ),
    Entry(
        "pad_window_and_resize",
        classes=["pad", "window", "resize"],
        inputs={
            "x": Input(),
            "y": Input("batch, other"),
            "labels": Input("batch, time", sparse="vocab"),
        },
        network="""
            around: pad(x + 1, padding=[1, 2], value=-3)
            ended: pad(labels, padding=[0, 1], value=5)
            wider: pad(x, axis=feature, padding=2)
            flags: pad(labels > 2, padding=[0, 1], value=true)
            context: window(x + 1, size=hidden, padding=same)
            strided: window(x, size=2, stride=3)
            pairs: window(x, size=2, axis=feature, padding=causal)
            fitted: resize(x + 1, to=other)
            fixed: resize(y + 1, to=heads)
            unrolled: resize(constant([1, 2, 3]), axis=3, to=time)
        """,
        expected={
            "around": lambda x: padded(x + 1, 1, 2, -3),
            "ended": lambda labels: padded(labels, 0, 1, 5),
            "wider": lambda x: padded(x.T, 2, 2).T,
            "flags": lambda labels: padded(labels > 2, 0, 1, True),
            "context": lambda x: windows(padded(x + 1, 1, 2), 4),
            "strided": lambda x: windows(x, 2, 3),
            "pairs": lambda x: windows(padded(x.T, 1, 0), 2).transpose(2, 0, 1),
            "fitted": lambda x, y: resized(x + 1, len(y)),
            "fixed": lambda y: resized(y + 1, 2),
            "unrolled": lambda x: resized(np.array([1.0, 2, 3]), len(x)),
        },
        edits={
            "pad.axis": ("axis=feature, padding=2", "axis=time, padding=2"),
            "pad.padding": ("[1, 2]", "[2, 1]"),
            "pad.value": ("value=5", "value=4"),
            "window.axis": ("size=2, axis=feature", "size=2, axis=time"),
            "window.size": ("size=hidden", "size=vocab"),
            "window.stride": ("stride=3", "stride=2"),
            "window.padding": ("padding=same", "padding=causal"),
            "resize.axis": ("to=other", "to=other, axis=feature"),
            "resize.to": ("to=heads", "to=hidden"),
        },
    ),
    Entry(
        "concat_of_sequences",
        classes=["concat"],
        inputs={
            "x": Input(),
            "y": Input("batch, feature, other"),
            "mark": Input("batch, heads, feature"),
        },
        network="""
            two: concat(x + 1, y, axis=[time, other])
            four: concat(mark, x, y + 1, mark, axis=[heads, time, other, heads])
            started: concat(mark, x, axis=[heads, time])
        """,
        expected={
            "two": lambda x, y: np.vstack([x + 1, y.T]),
            "four": lambda x, y, mark: np.vstack([mark, x, y.T + 1, mark]),
            "started": lambda x, mark: np.vstack([mark, x]),
        },
    ),
    Entry(
        "reverse_sequence_and_cumsum",
        classes=["reverse_sequence", "cumsum"],
        inputs={
            "x": Input("time, feature, batch"),
            "n": Input("batch", "int64", values=lambda rng, shape: rng.integers(1, 4)),
        },
        network="""
            backwards: reverse_sequence(x)
            flipped: reverse_sequence(x, axis=feature)
            some: reverse_sequence(x, axis=feature, lengths=n)
            most: reverse_sequence(x, lengths=max(length(x) - 1, 0))
            so_far: cumsum(x)
            to_come: cumsum(x + 1, reverse=true, exclusive=true)
            counted: cumsum(x > 0, axis=feature)
        """,
        expected={
            "backwards": lambda x: x[::-1],
            "flipped": lambda x: x[:, ::-1],
            "some": lambda x, n: reversed_prefix(x.T, n).T,
            "most": lambda x: reversed_prefix(x, max(len(x) - 1, 0)),
            "so_far": lambda x: x.cumsum(0),
            "to_come": lambda x: (x + 1).sum(0) - (x + 1).cumsum(0),
            "counted": lambda x: (x > 0).cumsum(1),
        },
        edits={
            "axis": ("(x, axis=feature)", "(x, axis=time)"),
            "lengths": ("lengths=n", "lengths=n - 1"),
            "cumsum.axis": ("x > 0, axis=feature", "x > 0"),
            "cumsum.reverse": ("reverse=true", "reverse=false"),
            "cumsum.exclusive": ("exclusive=true", "exclusive=false"),
        },
    ),
]
