"""Affine maps and lookup tables."""

import numpy as np

from tests.conformance.entry import Entry, Input
from tests.helpers.reference import linear

ENTRIES = [
    Entry(
        "linear",
        inputs={
            "x": Input(),
            "row": Input("batch, feature"),
            "flipped": Input("time, batch, feature"),
        },
        network="""
            plain: {class: linear, from: x, out_dim: hidden}
            bare: {class: linear, from: row, out_dim: 5, bias: false}
            squashed: {class: linear, from: flipped, out_dim: 2, activation: tanh}
            joined: {class: linear, from: [x, plain], out_dim: 1}
            spread: {class: linear, from: "expand(x, dim=1)", out_dim: 2}
        """,
        expected={
            "spread": lambda x, w: linear(x[..., None], w, "spread"),
            "plain": lambda x, w: linear(x, w, "plain"),
            "bare": lambda row, w: linear(row, w, "bare", bias=False),
            "squashed": lambda flipped, w: np.tanh(linear(flipped, w, "squashed")),
            "joined": lambda x, w: linear(
                np.hstack([x, linear(x, w, "plain")]), w, "joined"
            ),
        },
        edits={
            "out_dim": ("out_dim: 5", "out_dim: 7"),
            "bias": ("bias: false", "bias: true"),
            "activation": ("activation: tanh", "activation: relu"),
            "weight_init": ("from: x,", "from: x, weight_init: he_normal,"),
            "bias_init": ("from: x,", 'from: x, bias_init: "normal(stddev=0.02)",'),
        },
    ),
    Entry(
        "embedding",
        inputs={
            "labels": Input("batch, time", sparse="vocab"),
            "label": Input("batch", sparse="vocab"),
        },
        network="""
            many: {class: embedding, from: labels, out_dim: hidden}
            one: {class: embedding, from: label, out_dim: 5}
        """,
        expected={
            "many": lambda labels, w: w["many.weight"][labels],
            "one": lambda label, w: w["one.weight"][label],
        },
        edits={
            "out_dim": ("out_dim: 5", "out_dim: 7"),
            "weight_init": ("from: label,", "from: label, weight_init: he_normal,"),
        },
    ),
]
