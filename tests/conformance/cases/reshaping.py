"""Layers that change dims, and tensors that are made from dims."""

import numpy as np

from tests.conformance.entry import STATIC_DIMS, Entry, Input

ENTRIES = [
    Entry(
        "reshaping",
        classes=["expand", "squeeze", "merge_dims", "split_dims", "copy_dim"],
        static_dims=STATIC_DIMS | {"rows": 3, "columns": 3},
        inputs={
            "x": Input("batch, time, heads, feature"),
            "y": Input("batch, other"),
            "grid": Input("batch, rows, columns"),
        },
        network="""
            wide: expand(y, dim=hidden)
            long: expand(y, dim=time)
            one: expand(y, dim=1)
            ones: expand(one, dim=1)
            same: squeeze(squeeze(ones, axis=dim_of(ones)))
            flat: merge_dims(x, axes=[feature, heads])
            frames: merge_dims(x, axes=[time, feature])
            back: x + split_dims(frames, axis=time, dims=[time, feature])
            parts: split_dims(flat, dims=[-1, heads])
            chunks: split_dims(x + 1, axis=time, dims=[-1, 2])
            shifted: grid + copy_dim(sum(grid), to=columns)
            twin: copy_dim(x, axis=heads)
        """,
        expected={
            "wide": lambda y: np.outer(y, np.ones(4)),
            "long": lambda x, y: np.outer(y, np.ones(len(x))),
            "same": lambda y: y,
            "flat": lambda x: x.swapaxes(1, 2).reshape(-1, 6),
            "frames": lambda x: x.swapaxes(1, 2).reshape(-1, 2),
            "back": lambda x: 2 * x,
            "parts": lambda x: x.swapaxes(1, 2),
            "chunks": lambda x: np.pad(
                x + 1, [(0, len(x) % 2), (0, 0), (0, 0)]
            ).reshape(-1, 2, 2, 3),
            "shifted": lambda grid: grid + grid.sum(1),
            "twin": lambda x: x,
        },
        edits={
            "expand.dim": ("dim=hidden", "dim=vocab"),
            "squeeze.axis": ("axis=dim_of(ones)", "axis=one.expanded"),
            "merge_dims.axes": ("[feature, heads]", "[heads, feature]"),
            "split_dims.axis": ("x + 1, axis=time", "x + 1, axis=heads"),
            "split_dims.dims": ("dims=[-1, 2]", "dims=[-1, 3]"),
            "copy_dim.axis": ("copy_dim(x, axis=heads)", "copy_dim(x)"),
            "copy_dim.to": ("to=columns", "to=rows"),
        },
    ),
    Entry(
        "transposing",
        classes=["transpose"],
        inputs={"x": Input("batch, time, other, heads, feature")},
        network="""
            static: transpose(x, axes=[feature, heads])
            dynamic: transpose(x + 1, axes=[other, time])
            over_heads: sum(static)
        """,
        expected={
            "static": lambda x: x.swapaxes(2, 3),
            "dynamic": lambda x: (x + 1).swapaxes(0, 1),
            "over_heads": lambda x: x.sum(2),
        },
        edits={"axes": ("[feature, heads]", "[heads, feature]")},
    ),
    Entry(
        "sources",
        classes=["length", "size", "range", "constant", "variable"],
        inputs={"x": Input("batch, time, other, feature")},
        network="""
            lens: length(x, axis=other)
            sizes: size(time) * size(feature) + length(x, axis=feature)
            steps: range(time)
            ramp: x * range(feature) + constant(2)
            filled: constant(7, shape=[time, heads], dtype=int32)
            listed: x * constant([1, 0.5, -2])
            table: {class: variable, shape: [hidden, feature]}
            scale: {class: variable, shape: [], weight_init: 1}
            learned: scale * dot(x, table)
        """,
        expected={
            "lens": lambda x: x.shape[1],
            "sizes": lambda x: len(x) * 3 + 3,
            "steps": lambda x: np.arange(len(x)),
            "ramp": lambda x: x * [0, 1, 2] + 2,
            "filled": lambda x: np.full([len(x), 2], 7),
            "listed": lambda x: x * [1, 0.5, -2],
            "learned": lambda x, w: w["scale.weight"] * x @ w["table.weight"].T,
        },
        edits={
            "length.axis": ("axis=other", "axis=time"),
            "size.dim": ("size(time)", "size(other)"),
            "range.dim": ("range(time)", "range(other)"),
            "constant.value": ("0.5, -2", "0.5, -3"),
            "constant.shape": ("[time, heads]", "[other, heads]"),
            "constant.dtype": ("heads], dtype=int32", "heads], dtype=int64"),
            "variable.shape": ("[hidden, feature]", "[vocab, feature]"),
            "variable.weight_init": ("weight_init: 1", "weight_init: 2"),
        },
    ),
]
