"""Loops, and the layers that exist only inside them. tests/lowering/loops/ has many more forms."""

import numpy as np

from tests.conformance.entry import Entry, Input
from tests.helpers.reference import linear


def decayed(x, y):
    h, states = np.zeros(x.shape[1]), np.zeros_like(x)
    for i in range(len(x)):
        states[i] = h = 0.5 * h + x[i] * (y[i] if i < len(y) else 2) + i
    return states


def multiples(x):
    return np.arange(1, min(len(x), 3) + 1)[:, None] * x.sum(0)


def scores(labels, w):
    previous = np.concatenate([[0], labels])[:-1].astype(int)
    return linear(w["decoder.embed.weight"][previous], w, "decoder.logits")


ENTRIES = [
    Entry(
        "rec",
        classes=["rec", "rec_unstack", "step_index"],
        inputs={"x": Input(), "y": Input("batch, other, feature")},
        network="""
            loop:
              class: rec
              axis: time
              direction: 1
              network:
                x_t: {class: rec_unstack, from: x, axis: time}
                y_t: {class: rec_unstack, from: y, axis: other, fill: 2}
                output: 0.5 * prev:output + x_t * y_t + step_index()
            until:
              class: rec
              end: step_index() == 2
              max_steps: length(x)
              network:
                output: prev:output + reduce_sum(x, axis=time)
        """,
        expected={"loop": decayed, "until": multiples},
        edits={
            "axis": ("axis: time", "axis: other"),
            "direction": ("direction: 1", "direction: -1"),
            "end": ("== 2", "== 3"),
            "max_steps": ("length(x)", "length(y)"),
            "network": ("0.5 * prev", "0.25 * prev"),
            "rec_unstack.axis": ("from: y, axis: other", "from: x, axis: time"),
            "rec_unstack.fill": ("fill: 2", "fill: 3"),
        },
    ),
    Entry(
        "choice",
        inputs={"labels": Input("batch, time", sparse="vocab")},
        network="""
            backwards: reverse_sequence(labels)
            decoder:
              class: rec
              axis: time
              network:
                embed: {class: embedding, from: prev:output, out_dim: hidden}
                logits: {class: linear, from: embed, out_dim: vocab}
                output:
                  class: choice
                  from: log_softmax(logits)
                  target: labels
                  prefix: backwards
                  end_label: 1
                  max_steps: 7
                  length_normalization: 0.5
            logits: decoder.logits
        """,
        expected={"decoder": lambda labels: labels, "logits": scores},
        edits={
            "target": ("target: labels", "target: backwards"),
            "prefix": ("prefix: backwards", "prefix: labels"),
            "end_label": ("end_label: 1", "end_label: 2"),
            "max_steps": ("max_steps: 7", "max_steps: 8"),
            "length_normalization": ("normalization: 0.5", "normalization: 1"),
        },
    ),
]
