"""The losses' entries. Each reference gives one sequence's total and count.

The alignment losses are checked against a plain list of all paths.
"""

import itertools

import numpy as np

from tests.conformance.entry import Input, LossEntry


def log_softmax(x):
    return x - np.log(np.exp(x).sum(-1, keepdims=True))


def summed(x, mask=True, scale=1):
    kept = x[np.broadcast_to(mask, x.shape)]
    return scale * kept.sum(), kept.size


def cross_entropy(x, target, smoothing=0):
    target = (1 - smoothing) * target + smoothing / x.shape[-1]
    return -(target * log_softmax(x)).sum(-1)


def over_paths(scores, labels, scale):
    return (-scale * np.logaddexp.reduce(scores), len(labels)) if scores else (0, 0)


def ctc(x, labels, blank, scale=1):
    log_probs = log_softmax(x)
    scores = [
        log_probs[range(len(x)), path].sum()
        for path in map(list, itertools.product(range(x.shape[-1]), repeat=len(x)))
        if [c for c, _ in itertools.groupby(path) if c != blank] == list(labels)
    ]
    return over_paths(scores, labels, scale)


def transducer(x, labels, blank, monotonic=False, scale=1):
    log_probs = log_softmax(x)

    def paths(t, u):
        if t == len(x):
            return [0.0] * (u == len(labels))
        scores = [log_probs[t, u, blank] + rest for rest in paths(t + 1, u)]
        if u < len(labels) and labels[u] != blank:
            later = paths(t + monotonic, u + 1)
            scores += [log_probs[t, u, labels[u]] + rest for rest in later]
        return scores

    return over_paths(paths(0, 0), labels, scale)


def lattice(x, history):
    return np.tanh(x[:, None] + np.pad(history, [(1, 0), (0, 0)]))


def rows_of(*rows):
    """Values for an input: these, told apart by their lengths."""
    return lambda rng, shape: next(row for row in rows if len(row) == shape[0])


_EYE = np.eye(6)
# Too long by a repeat, without frames, empty, all empty, just fitting, too long, roomy.
_ALIGNMENTS = {
    "static_dims": {"vocab": 2, "classes": 3},
    "lengths": {"time": (3, 0, 2, 0, 4, 1, 5, 4), "other": (3, 1, 0, 0, 3, 2, 2, 1)},
}
_ALIGNMENT_INPUTS = {
    "x": Input("batch, time, classes"),
    "labels": Input(
        "batch, other", sparse="vocab", values=rows_of([], [1], [0, 1], [1, 1, 0])
    ),
    "keep": Input("batch", dtype="bool"),
}

ENTRIES = [
    LossEntry(
        "elementwise_losses",
        classes=["loss", "mse", "cross_entropy"],
        inputs={
            "x": Input("batch, time, vocab"),
            "y": Input("batch, time, vocab"),
            "labels": Input("batch, time", sparse="vocab"),
        },
        network="""
            plain: {class: loss, from: x * x + 1}
            masked: {class: loss, from: exp(x), mask: labels > 1, scale: 0.25}
            number: {class: loss, from: last(x), mask: last(y) > 0}
            mse: {class: mse, from: x + 1, target: y}
            part: {class: mse, from: x, target: last(y), mask: y > 0.1, scale: 3}
            ce: {class: cross_entropy, from: x, target: labels}
            moved: {class: cross_entropy, from: x, target: 6 - (labels + 1) % 7}
            smooth:
              class: cross_entropy
              from: x
              target: labels
              smoothing: 0.1
              mask: labels != 2
              scale: 0.5
            soft: {class: cross_entropy, from: x, target: softmax(y), smoothing: 0.2}
        """,
        expected={
            "plain": lambda x, **_: summed(x * x + 1),
            "masked": lambda x, labels, y: summed(np.exp(x), labels[:, None] > 1, 0.25),
            "number": lambda x, y, labels: summed(x[-1:], y[-1:] > 0),
            "mse": lambda x, y, labels: summed((x + 1 - y) ** 2),
            "part": lambda x, y, labels: summed((x - y[-1:]) ** 2, y > 0.1, 3),
            "ce": lambda x, y, labels: summed(cross_entropy(x, _EYE[labels])),
            "moved": lambda x, y, labels: summed(cross_entropy(x, _EYE[5 - labels])),
            "smooth": lambda x, y, labels: summed(
                cross_entropy(x, _EYE[labels], 0.1), labels != 2, 0.5
            ),
            "soft": lambda x, y, labels: summed(
                cross_entropy(x, np.exp(log_softmax(y)), 0.2)
            ),
        },
        edits={
            "scale": ("scale: 0.25", "scale: 0.75"),
            "mask": ("mask: labels > 1, ", ""),
            "mse.target": ("target: y}", "target: x}"),
            "mse.mask": ("mask: y > 0.1, ", ""),
            "mse.scale": ("scale: 3", "scale: 4"),
            "cross_entropy.target": ("target: softmax(y)", "target: y"),
            "cross_entropy.smoothing": ("smoothing: 0.1", "smoothing: 0.3"),
            "cross_entropy.mask": ("labels != 2", "labels != 3"),
            "cross_entropy.scale": ("scale: 0.5", "scale: 0.6"),
        },
    ),
    LossEntry(
        "ctc",
        inputs=_ALIGNMENT_INPUTS,
        network="""
            plain: {class: ctc, from: x, target: labels}
            first: {class: ctc, from: x + 1, target: labels, blank: 0}
            masked: {class: ctc, from: x, target: labels, mask: keep, scale: 0.5}
        """,
        expected={
            "plain": lambda x, labels, keep: ctc(x, labels, 2),
            "first": lambda x, labels, keep: ctc(x, labels, 0),
            "masked": lambda x, labels, keep: np.multiply(ctc(x, labels, 2, 0.5), keep),
        },
        edits={
            "target": ("target: labels}", "target: 1 - labels}"),
            "blank": ("blank: 0", "blank: 1"),
            "mask": ("mask: keep, ", ""),
            "scale": ("scale: 0.5", "scale: 2"),
        },
        **_ALIGNMENTS,
    ),
    LossEntry(
        "transducer",
        inputs=_ALIGNMENT_INPUTS | {"history": Input("batch, other, classes")},
        layers="""
            predicted: pad(history, axis=other, padding=[1, 0])
            joint: tanh(expand(predicted, dim=time) + x)
        """,
        network="""
            plain: {class: transducer, from: joint, target: labels}
            masked: {class: transducer, from: joint, target: labels, blank: 0, mask: keep}
            monotonic:
              {class: transducer, from: joint, target: labels, monotonic: true, scale: 2}
        """,
        expected={
            "plain": lambda x, history, labels, keep: transducer(
                lattice(x, history), labels, 2
            ),
            "masked": lambda x, history, labels, keep: np.multiply(
                transducer(lattice(x, history), labels, 0), keep
            ),
            "monotonic": lambda x, history, labels, keep: transducer(
                lattice(x, history), labels, 2, True, 2
            ),
        },
        edits={
            "target": ("target: labels}", "target: 1 - labels}"),
            "blank": ("blank: 0", "blank: 1"),
            "mask": (", mask: keep", ""),
            "monotonic": ("monotonic: true", "monotonic: false"),
            "scale": ("scale: 2", "scale: 3"),
        },
        **_ALIGNMENTS,
    ),
    # It has no rows, so its numbers have a test of their own in tests/layers/test_losses.py.
    LossEntry(
        "weight_decay",
        layers="hidden: {class: lstm, from: x, out_dim: hidden}",
        network="""
            unit: {class: loss, from: hidden}
            decay: {class: weight_decay, paths: hidden, min_rank: 1, scale: 0.1}
        """,
        expected={},
        edits={
            "paths": ("paths: hidden", "paths: hidden.bias"),
            "min_rank": ("min_rank: 1", "min_rank: 2"),
            "scale": ("scale: 0.1", "scale: 0.2"),
        },
    ),
]
