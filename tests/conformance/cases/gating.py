"""Gated linear units and maxout."""

import math

import numpy as np

from tests.conformance.entry import Entry, Input
from tests.helpers.reference import sigmoid

erf = np.vectorize(math.erf, otypes=[float])
GATES = {
    "swish": lambda b: b * sigmoid(b),
    "gelu": lambda b: b * (1 + erf(b / 2**0.5)) / 2,
    "gelu_tanh": lambda b: b * sigmoid((8 / np.pi) ** 0.5 * (b + 0.044715 * b**3)),
    "relu": lambda b: np.maximum(b, 0),
    "tanh": np.tanh,
    "identity": lambda b: b,
}


def gated_by(gate):
    return lambda x: x[..., :3] * gate(x[..., 3:])


ENTRIES = [
    Entry(
        "glu",
        classes=["glu", "maxout"],
        inputs={"x": Input("batch, time, hidden, vocab")},
        network="\n".join(
            [
                "plain: glu(x)",
                "inner: glu(x, axis=hidden)",
                "triples: maxout(x, pieces=3)",
                "pairs: maxout(x, axis=hidden)",
                *(f"by_{name}: glu(x, gate={name})" for name in GATES),
            ]
        ),
        expected={
            "plain": gated_by(sigmoid),
            "inner": lambda x: x[:, :2] * sigmoid(x[:, 2:]),
            "triples": lambda x: np.max([x[..., i::3] for i in range(3)], axis=0),
            "pairs": lambda x: np.maximum(x[:, ::2], x[:, 1::2]),
            **{f"by_{name}": gated_by(gate) for name, gate in GATES.items()},
        },
        edits={
            "gate": ("gate=swish", "gate=relu"),
            "axis": ("glu(x, axis=hidden)", "glu(x, axis=vocab)"),
            "maxout.pieces": ("pieces=3", "pieces=2"),
            "maxout.axis": ("maxout(x, axis=hidden)", "maxout(x, axis=vocab)"),
        },
    )
]
