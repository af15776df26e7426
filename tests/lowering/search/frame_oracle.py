"""Searches over frames in plain Python: by listing all alignments, and with a beam."""

import functools
import itertools
import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass
class Problem:
    """`scores(labels)` gives `from` [time, classes] and `label_score` after them."""

    scores: Any
    frames: int
    classes: int
    topology: str
    blank: int
    merge: str = "sum"
    end_label: int | None = None
    most: int = 0  # labels in a frame of a transducer
    power: float = 0.0

    @property
    def labels(self):
        others = (self.blank, self.end_label)
        return [label for label in range(self.classes) if label not in others]

    def combine(self, a, b):
        return np.logaddexp(a, b) if self.merge == "sum" else max(a, b)

    def own(self, labels, frame, label):
        return float(self.scores(labels)[0][frame, label])

    def emitted(self, labels, frame, label):
        return self.own(labels, frame, label) + float(self.scores(labels)[1][label])

    def finished(self, totals):
        """Best first."""
        found = []
        for labels, score in totals.items():
            if self.end_label is not None:
                score += float(self.scores(labels)[1][self.end_label])
            found.append((labels, score / max(len(labels), 1) ** self.power))
        return sorted(found, key=lambda item: -item[1])


def alignments(problem):
    """The labels, the score and each label's first frame, of each alignment."""
    blank, labels = problem.blank, problem.labels
    if problem.topology == "transducer":
        counts = range(problem.most + 1)
        runs = (itertools.product(labels, repeat=count) for count in counts)
        in_a_frame = [(*run, blank) for run in itertools.chain(*runs)]
    else:
        in_a_frame = [(label,) for label in (*labels, blank)]
    for alignment in itertools.product(in_a_frame, repeat=problem.frames):
        spelled, score, firsts, before = (), 0.0, (), blank
        for frame, classes in enumerate(alignment):
            for label in classes:
                if label == blank or (problem.topology == "ctc" and label == before):
                    score += problem.own(spelled, frame, label)
                else:
                    score += problem.emitted(spelled, frame, label)
                    spelled, firsts = (*spelled, label), (*firsts, frame)
                before = label
        yield spelled, score, firsts


def brute_force(problem):
    totals = defaultdict(lambda: -math.inf)
    for labels, score, _ in alignments(problem):
        totals[labels] = problem.combine(totals[labels], score)
    return problem.finished(totals)


def first_frames(problem):
    """Those of each sequence's best alignment."""
    ranked = sorted(alignments(problem), key=lambda alignment: alignment[1])
    return {labels: firsts for labels, _, firsts in ranked}


def pruned(problem, size):
    search = _transducer if problem.topology == "transducer" else _one_class_a_frame
    return problem.finished(search(problem, size))


def _best(totals, size):
    return dict(sorted(totals.items(), key=lambda item: -item[1])[:size])


def _one_class_a_frame(problem, size):
    totals, paths = {(): 0.0}, {((), problem.blank): 0.0}
    for frame in range(problem.frames):
        longer, totals = defaultdict(lambda: -math.inf), defaultdict(lambda: -math.inf)
        for (labels, before), score in paths.items():
            for label in (*problem.labels, problem.blank):
                is_repeat = problem.topology == "ctc" and label == before
                if label == problem.blank or is_repeat:
                    new, gain = labels, problem.own(labels, frame, label)
                else:
                    new, gain = (*labels, label), problem.emitted(labels, frame, label)
                longer[new, label] = problem.combine(longer[new, label], score + gain)
                totals[new] = problem.combine(totals[new], score + gain)
        totals = _best(totals, size)
        paths = {key: score for key, score in longer.items() if key[0] in totals}
    return totals


def _transducer(problem, size):
    beam = {(): 0.0}
    for frame in range(problem.frames):
        pool = defaultdict(lambda: -math.inf)
        for number in range(problem.most + 1):
            for labels, score in beam.items():
                score += problem.own(labels, frame, problem.blank)
                pool[labels] = problem.combine(pool[labels], score)
            if number < problem.most:
                longer = {
                    (*labels, label): score + problem.emitted(labels, frame, label)
                    for labels, score in beam.items()
                    for label in problem.labels
                }
                beam = _best(longer, size)
        beam = _best(pool, size)
    return beam


def forced_scores(model, row, prefix=()):
    """From the outputs `scores` and `label_score` of a call, at its last step."""

    @functools.cache
    def scores(labels):
        target = np.int32([[*prefix, *labels]])
        found = model(**row, labels=target, labels_lens=[target.shape[1]])
        return [np.asarray(found[name])[0, -1] for name in ("scores", "label_score")]

    return scores
