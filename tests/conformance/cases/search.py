"""The layers that serve a search, as a call sees them."""

import itertools

import numpy as np

from tests.conformance.entry import Entry, Input


def best_two(x):
    """Of equal values, the first stay."""
    ranks = np.argsort(np.argsort(-x, axis=-1, kind="stable"), axis=-1)
    return np.where(ranks < 2, np.exp(x), 0)


def first_label_scores(x, labels):
    """The probabilities of CTC's sequences that start with each label, or are empty."""
    probs = np.exp(x) / np.exp(x).sum(-1, keepdims=True)
    totals = np.zeros(3)
    for path in itertools.product(range(3), repeat=len(x)):
        first = next((label for label in path if label), 0)
        totals[first] += probs[range(len(x)), list(path)].prod()
    return totals * bool(len(labels))


ENTRIES = [
    Entry(
        "keep_top",
        network="""
            two: exp(keep_top(x, k=2))
            one: reduce_sum(exp(keep_top(expand(x, dim=heads), p=0.1, axis=feature)), axis=heads)
        """,
        expected={
            "two": best_two,
            "one": lambda x: 2 * np.exp(x) * (x == x.max(-1, keepdims=True)),
        },
        edits={
            "k": ("k=2", "k=1"),
            "p": ("p=0.1", "p=0.2"),
            "axis": ("axis=feature", "axis=heads"),
        },
    ),
    Entry(
        "ctc_prefix_score",
        inputs={"x": Input(), "labels": Input("batch, other", sparse="feature")},
        network="""
            loop:
              class: rec
              axis: other
              network:
                wishes: constant(0, shape=[feature]) + range(feature)
                scores:
                  class: ctc_prefix_score
                  from: log_softmax(x)
                  label: prev:output
                  blank: 0
                  end_label: 0
                  candidates: 1.0 * wishes
                  top: 2
                output: rec_unstack(labels)
                first: exp(scores) * (step_index() == 0)
            first: reduce_sum(loop.first, axis=other)
        """,
        expected={"first": first_label_scores},
        edits={
            "label": ("label: prev:output", "label: output"),
            "blank": ("blank: 0", "blank: 1"),
            "end_label": ("end_label: 0", "end_label: 1"),
            "candidates": ("1.0 * wishes", "2.0 * wishes"),
            "top": ("top: 2", "top: 1"),
        },
        differentiable=False,
    ),
    Entry(
        "searches",
        classes=["choice", "best_hypothesis"],
        inputs={
            "x": Input("batch, time, vocab"),
            "labels": Input("batch, other", sparse="vocab"),
        },
        network="""
            first:
              class: rec
              axis: other
              search_outputs: [lm]
              network:
                lm: {class: embedding, from: prev:output, out_dim: vocab}
                output:
                  class: choice
                  from: x + lm
                  target: labels
                  topology: transducer
                  max_labels_per_frame: 2
                  blank: 0
                  label_score: 0.5 * lm
                  merge: max
                  first_frames: true
            aligned:
              class: rec
              axis: other
              network:
                output: {class: choice, from: x, target: labels, topology: ctc, blank: 1}
            draft: best_hypothesis(first, target=labels)
            drawn:
              class: rec
              axis: other
              network:
                counts: reduce_sum(one_hot(draft), axis=draft.labels)
                output: {class: choice, from: counts, target: labels, sample: true}
            lm: first.lm
        """,
        expected={
            **dict.fromkeys(("first", "aligned", "draft"), lambda labels: labels),
            "lm": lambda labels, w: w["first.lm.weight"][np.append(0, labels)[:-1]],
        },
        edits={
            "topology": ("topology: ctc", "topology: monotonic"),
            "max_labels_per_frame": ("frame: 2", "frame: 3"),
            "blank": ("blank: 0", "blank: 1"),
            "label_score": ("0.5 * lm", "0.25 * lm"),
            "merge": ("merge: max", "merge: sum"),
            "first_frames": ("first_frames: true", "first_frames: false"),
            "sample": ("sample: true", "sample: false"),
            "rec.search_outputs": ("[lm]", "{other_name: lm}"),
            "best_hypothesis.target": ("target=labels", "target=aligned"),
        },
    ),
]
