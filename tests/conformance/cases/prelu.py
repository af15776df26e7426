"""The rectifier with learnt slopes."""

import numpy as np

from tests.conformance.entry import Entry, Input


def prelu(x: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return np.where(x > 0, x, weight * x)


ENTRIES = [
    Entry(
        "prelu",
        inputs={
            "x": Input("batch, time, heads, vocab"),
            "flipped": Input("batch, feature, time"),
        },
        network="""
            features: {class: prelu, from: x}
            of_heads: {class: prelu, from: x - 1, axis: heads, weight_init: 0.1}
            before_time: {class: prelu, from: flipped}
            zero: {class: prelu, from: 0 * x}
            whole: {class: prelu, from: "cast(x > 0, dtype=int32) * 3 - 2"}
        """,
        expected={
            "features": lambda x, w: prelu(x, w["features.weight"]),
            "of_heads": lambda x, w: prelu(x - 1, w["of_heads.weight"][:, None]),
            "before_time": lambda flipped, w: prelu(flipped.T, w["before_time.weight"]),
            "zero": lambda x, w: prelu(0 * x, w["zero.weight"]),
            "whole": lambda x, w: prelu((x > 0) * 3.0 - 2, w["whole.weight"]),
        },
        edits={
            "axis": ("axis: heads", "axis: vocab"),
            "weight_init": ("weight_init: 0.1", "weight_init: 0.2"),
        },
    )
]
