"""Classes that only pass values on or group other layers."""

import numpy as np

from tests.conformance.entry import Entry, Input
from tests.helpers.reference import linear

ENTRIES = [
    Entry(
        "copy_eval_and_dropout",
        classes=["copy", "eval", "dropout"],
        inputs={"x": Input(), "flipped": Input("feature, time, batch")},
        network="""
            same: {class: copy, from: x}
            upright: {class: copy, from: flipped}
            sum: {class: eval, expr: x + 2 * flipped}
            kept: {class: dropout, from: x, rate: 0.5, axes: [feature]}
        """,
        expected={
            "same": lambda x: x,
            "upright": lambda flipped: flipped.T,
            "sum": lambda x, flipped: x + 2 * flipped.T,
            "kept": lambda x: x,  # test_dropout.py has it in training
        },
        edits={
            "eval.expr": ("2 * flipped", "3 * flipped"),
            "dropout.rate": ("rate: 0.5", "rate: 0.25"),
            "dropout.axes": ("axes: [feature]", "axes: [time]"),
        },
    ),
    Entry(
        "subnetwork",
        network="""
            block:
              class: subnetwork
              network:
                inner: {class: linear, from: x, out_dim: feature}
                output: x + tanh(inner)
            peek: 2 * block.inner
            named:
              class: subnetwork
              from: [x, block]
              inputs: [a, b]
              network: {output: a - 2 * b}
        """,
        expected={
            "block": lambda x, w: x + np.tanh(linear(x, w, "block.inner")),
            "peek": lambda x, w: 2 * linear(x, w, "block.inner"),
            "named": lambda x, w: -x - 2 * np.tanh(linear(x, w, "block.inner")),
        },
        edits={
            "network": ("tanh(inner)", "relu(inner)"),
            "inputs": ("inputs: [a, b]", "inputs: [b, a]"),
        },
    ),
]
