"""Greedy CTC decoding."""

import itertools

import numpy as np

from tests.conformance.entry import Entry, Input


def decoded(x, blank):
    runs = itertools.groupby(x.argmax(-1))
    return np.array([label for label, _ in runs if label != blank], int)


ENTRIES = [
    Entry(
        "ctc_greedy_decode",
        inputs={"x": Input("time, batch, feature")},
        lengths={"time": (12, 0, 1, 7)},
        network="""
            labels: ctc_greedy_decode(x)
            blank_first: {class: ctc_greedy_decode, from: x, blank: 0}
            embedded: {class: embedding, from: labels, out_dim: hidden}
            count: length(blank_first)
        """,
        expected={
            "labels": lambda x: decoded(x, 2),
            "blank_first": lambda x: decoded(x, 0),
            "embedded": lambda x, w: w["embedded.weight"][decoded(x, 2)],
            "count": lambda x: len(decoded(x, 0)),
        },
        edits={"blank": ("blank: 0", "blank: 1")},
    )
]
