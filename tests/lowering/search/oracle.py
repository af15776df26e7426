"""Beam search in plain Python, over scores that a teacher-forced call gives."""

import itertools
import math

import numpy as np

from tests.helpers.models import in_mode


def log_softmax(x):
    x = np.asarray(x, np.float64)
    return x - np.logaddexp.reduce(x, axis=-1, keepdims=True)


def all_sequences(vocab, max_steps, end_labels):
    """Each hypothesis that a search could end with."""
    found = []
    for length in range(max_steps + 1):
        for labels in itertools.product(range(vocab), repeat=length):
            ends_early = any(label in end_labels for label in labels[:-1])
            is_complete = length == max_steps or (labels and labels[-1] in end_labels)
            if is_complete and not ends_early:
                found.append(labels)
    return found


def teacher_forced(model, row, sequences, output="logits", prefix=()):
    """The score of each sequence for one row of inputs, given as a batch of one."""
    size = len(prefix) + max(map(len, sequences))
    labels = np.zeros([len(sequences), size], np.int32)
    for index, sequence in enumerate(sequences):
        labels[index, : len(prefix) + len(sequence)] = (*prefix, *sequence)
    lens = np.array([len(prefix) + len(sequence) for sequence in sequences])
    inputs = {name: np.repeat(x, len(sequences), axis=0) for name, x in row.items()}
    scores = np.asarray(model(**inputs, labels=labels, labels_lens=lens)[output])
    scores = log_softmax(scores) if output == "logits" else scores
    chosen = np.take_along_axis(scores, labels[..., None], axis=-1)[..., 0]
    return [chosen[index, len(prefix) : end].sum() for index, end in enumerate(lens)]


def beam_search(score, vocab, beam_size, max_steps, end_labels, power=0.0):
    """`score(sequences)` gives each one's sum of log-probabilities."""

    def is_finished(labels):
        return len(labels) == max_steps or (labels and labels[-1] in end_labels)

    beam = [((), 0.0)]
    while not all(is_finished(labels) for labels, _ in beam):
        candidates = [
            extended
            for labels, _ in beam
            for extended in (
                [labels]
                if is_finished(labels)
                else [(*labels, v) for v in range(vocab)]
            )
        ]
        ranks = [
            s / len(c) ** power
            for c, s in zip(candidates, score(candidates), strict=True)
        ]
        beam = sorted(zip(candidates, ranks, strict=True), key=lambda c: -c[1])[
            :beam_size
        ]
    return beam


def hypotheses(found, row, name="decoder"):
    """The filled slots of one row of a search's result, which must be well formed."""
    labels, lens, scores = (
        np.asarray(found[name + s])[row] for s in ("", "_lens", "_scores")
    )
    for slot, length in enumerate(lens):
        assert not labels[slot, length:].any()
        assert scores[slot] > -math.inf or length == 0
    assert list(scores) == sorted(scores, reverse=True)
    slots = zip(labels, lens, scores, strict=True)
    return [(tuple(x[:n]), score) for x, n, score in slots if score > -math.inf]


def assert_same(got, expected):
    assert [labels for labels, _ in got] == [labels for labels, _ in expected]
    np.testing.assert_allclose([s for _, s in got], [s for _, s in expected], atol=1e-4)


def row_of(batch, index):
    """One row as a batch of its own, without its padding."""
    row = {name: x[index : index + 1] for name, x in batch.items()}
    for name in batch:
        if f"{name}_lens" in batch:
            row[name] = row[name][:, : batch[f"{name}_lens"][index]]
    return row


def in_graph(mode, model, batch, beam_size):
    """A search in one of TensorFlow's modes, traced for any batch size and lengths."""
    if mode == "eager":
        return model.search(**batch, beam_size=beam_size)
    import tensorflow as tf

    def spec_of(name, x):
        open_axes = min(x.ndim, 1 + (f"{name}_lens" in batch))
        return tf.TensorSpec([None] * open_axes + list(x.shape[open_axes:]), x.dtype)

    specs = {name: spec_of(name, x) for name, x in batch.items()}
    search = in_mode(
        mode, lambda x: model.search(**x, beam_size=beam_size), [specs], False
    )
    return search(batch)
