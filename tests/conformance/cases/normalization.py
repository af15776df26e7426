"""Normalisations. Batch norm in training has tests of its own."""

import numpy as np

from tests.conformance.entry import Entry, Input


def standardized(x, axes=-1, epsilon=1e-5):
    if not x.size:
        return x
    mean, variance = x.mean(axes, keepdims=True), x.var(axes, keepdims=True)
    return (x - mean) / np.sqrt(variance + epsilon)


def affine(x, w, path):
    return x * w[f"{path}.scale"] + w[f"{path}.bias"]


def grouped(x, groups, axes):
    parts = np.split(x, groups, axis=-1)
    return np.concatenate([standardized(part, (*axes, -1)) for part in parts], -1)


def unit(x, axis=-1, epsilon=1e-12):
    return x / np.maximum(np.sqrt(np.sum(x**2, axis, keepdims=True)), epsilon)


def edits(name, **others):
    """Edits of the layer of this class that reads `x + 1`."""
    start = f"class: {name}, from: x + 1"
    changes = {"axis": "heads", "epsilon": 0.1, "scale": "false", "bias": "false"}
    return {
        f"{name}.{option}": (start, f"{start}, {option}: {value}")
        for option, value in (changes | others).items()
    }


ENTRIES = [
    Entry(
        "layer_norm",
        classes=["layer_norm", "rms_norm"],
        inputs={"x": Input("batch, time, heads, vocab")},
        network="""
            layer: {class: layer_norm, from: x + 1}
            bare: {class: layer_norm, from: x, axis: heads, epsilon: 0.5,
                   scale: false, bias: false}
            rms: {class: rms_norm, from: x + 1}
        """,
        expected={
            "layer": lambda x, w: affine(standardized(x + 1), w, "layer"),
            "bare": lambda x: standardized(x, 1, 0.5),
            "rms": lambda x, w: w["rms.scale"]
            * (x + 1)
            / np.sqrt(np.mean((x + 1) ** 2, -1, keepdims=True) + 1e-5),
        },
        edits=edits("layer_norm") | edits("rms_norm", bias="true"),
    ),
    Entry(
        "group_norm",
        inputs={"x": Input("batch, time, heads, vocab")},
        network="""
            whole: {class: group_norm, from: x + 1, groups: 2}
            frames: {class: group_norm, from: x, groups: 1, axes: []}
        """,
        expected={
            "whole": lambda x, w: affine(grouped(x + 1, 2, (0, 1)), w, "whole"),
            "frames": lambda x, w: affine(standardized(x), w, "frames"),
        },
        edits=edits("group_norm", axes="time") | {"groups": ("groups: 2", "groups: 3")},
    ),
    Entry(
        "batch_norm",
        inputs={"x": Input("batch, time, heads, vocab")},
        # The large epsilon makes up for a random variance that is negative.
        network="""
            y: {class: batch_norm, from: x, epsilon: 4}
        """,
        expected={
            "y": lambda x, w: affine(
                (x - w["y.mean"]) / np.sqrt(w["y.variance"] + 4), w, "y"
            )
        },
        edits={
            "epsilon": ("epsilon: 4", "epsilon: 5"),
            "momentum": ("from: x", "from: x, momentum: 0.01"),
            "axis": ("from: x", "from: x, axis: heads"),
            "scale": ("from: x", "from: x, scale: false"),
            "bias": ("from: x", "from: x, bias: false"),
        },
    ),
    Entry(
        "l2_normalize",
        inputs={"x": Input("batch, time, heads, vocab")},
        # `x + 1` is not zero in the padding. About half of the norms are below 2.3.
        network="""
            features: l2_normalize(x)
            of_heads: l2_normalize(x, axis=heads)
            frames: l2_normalize(x + 1, axis=time)
            bounded: l2_normalize(x, epsilon=2.3)
            zero: l2_normalize(0 * x)
            counts: l2_normalize(x > 0, axis=time)
        """,
        expected={
            "features": lambda x: unit(x),
            "of_heads": lambda x: unit(x, 1),
            "frames": lambda x: unit(x + 1, 0),
            "bounded": lambda x: unit(x, epsilon=2.3),
            "zero": lambda x: 0 * x,
            "counts": lambda x: unit(1.0 * (x > 0), 0),
        },
        edits={
            "axis": ("axis=heads", "axis=vocab"),
            "epsilon": ("epsilon=2.3", "epsilon=2"),
        },
    ),
]
