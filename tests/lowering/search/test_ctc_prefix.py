"""Joint CTC and attention: the score of a prefix is that of all sequences that start so."""

import functools

import numpy as np
import pytest

from tests.helpers.models import each_target, pad_batch, random_model
from tests.lowering.search import frame_oracle
from tests.lowering.search.oracle import (
    assert_same,
    hypotheses,
    in_graph,
    log_softmax,
)

SPEC = """
params: {blank: -1, classes: 4}
dims: {time: dynamic, label_time: dynamic, prompt_time: dynamic, vocab: 3}
inputs:
  x: {shape: [batch, time, classes]}
  wishes: {shape: [batch, vocab]}
  labels: {shape: [batch, label_time], sparse: vocab}
  prompt: {shape: [batch, prompt_time], sparse: vocab}
network:
  decoder:
    class: rec
    axis: label_time
    network:
      ctc: {class: ctc_prefix_score, from: x, label: prev:output, end_label: 0, blank: blank}
      some:
        class: ctc_prefix_score
        from: x
        label: prev:output
        end_label: 0
        blank: blank
        candidates: wishes
        top: 1
      output:
        class: choice
        from: %s
        target: labels
        initial: 2
        end_label: 0
        max_steps: length(x) + 1
        prefix: prompt
outputs: {ctc: decoder.ctc, some: decoder.some}
"""
LENS = [4, 0, 2]
PROMPTS = {
    "prompt": np.int32([[1, 2], [2, 9], [9, 9]]),
    "prompt_lens": np.int32([2, 1, 0]),
}
BLANKS = pytest.mark.parametrize(
    "params", [{}, {"blank": 0, "classes": 3}], ids=["last", "ends"]
)


@functools.cache
def batch_of(classes):
    rng = np.random.default_rng(0)
    rows = [log_softmax(rng.normal(size=[n, classes])).astype("float32") for n in LENS]
    wishes = np.float32([[0, 1, 2], [0, 2, 1], [0, 2, 1]])
    return {"x": pad_batch(rows), "x_lens": np.int32(LENS), "wishes": wishes}


def all_scores(params, row):
    """Of each label sequence, which may have the end label if that is a class of CTC."""
    classes = params.get("classes", 4)
    x = batch_of(classes)["x"][row]
    problem = frame_oracle.Problem(
        lambda labels: (x, np.zeros(classes)),
        LENS[row],
        classes,
        "ctc",
        params.get("blank", 3),
    )
    return dict(frame_oracle.brute_force(problem))


def changes(scores, labels):
    def starting(prefix):
        found = [s for own, s in scores.items() if own[: len(prefix)] == prefix]
        return np.logaddexp.reduce([-np.inf, *found])

    after = [
        scores.get(labels, -np.inf),
        starting((*labels, 1)),
        starting((*labels, 2)),
    ]
    return [x - starting(labels) if x > -np.inf else -1e30 for x in after]


@each_target
@BLANKS
def test_each_step_of_a_call(target, params):
    labels = np.int32([[1, 1, 2, 2, 0], [1, 0, 9, 9, 9], [2, 1, 1, 0, 9]])
    lens, batch = [5, 2, 4], batch_of(params.get("classes", 4))
    model = random_model(target, SPEC % "ctc", params)
    found = model(**batch, labels=labels, labels_lens=lens)
    for row, length in enumerate(lens):
        scores = all_scores(params, row)
        expected = np.array(
            [changes(scores, tuple(labels[row, :n])) for n in range(length)]
        )
        np.testing.assert_allclose(found["ctc"][row, :length], expected, 1e-5, 1e-4)
        expected[:, 1 if row == 0 else 2] = -1e30
        np.testing.assert_allclose(found["some"][row, :length], expected, 1e-5, 1e-4)


@BLANKS
@pytest.mark.parametrize(
    ("target", "mode", "optimize"),
    [
        ("torch", "eager", True),
        ("torch", "eager", False),
        ("tensorflow", "graph", True),
        pytest.param("tensorflow", "xla", True, marks=pytest.mark.slow),
        pytest.param("tensorflow", "eager", False, marks=pytest.mark.slow),
    ],
)
def test_search_gives_the_probability_of_each_sequence(target, mode, optimize, params):
    model = random_model(
        target, SPEC % "ctc", params, optimize=optimize, xla=mode == "xla"
    )
    found = in_graph(mode, model, batch_of(params.get("classes", 4)) | PROMPTS, 40)
    for row in range(3):
        scores = all_scores(params, row).items()
        expected = [
            ((*labels, 0), score) for labels, score in scores if 0 not in labels
        ]
        assert_same([x for x in hypotheses(found, row) if x[1] > -1e29], expected)


@each_target
def test_a_long_and_sure_sequence_keeps_its_precision(target):
    rng = np.random.default_rng(1)
    x = log_softmax(20 * rng.normal(size=[1, 1000, 4]) + [-200, 0, 0, 20]).astype(
        "float32"
    )
    torch = pytest.importorskip("torch")
    best = torch.tensor(x[0].argmax(-1)).unique_consecutive()
    labels = best[best != 3][None]
    loss = torch.nn.functional.ctc_loss(
        torch.tensor(x).double().transpose(0, 1),
        labels,
        [1000],
        [labels.shape[1]],
        3,
        "sum",
    )
    labels = np.int32([[*labels[0], 0]])
    found = random_model(target, SPEC % "ctc")(
        x=x,
        x_lens=[1000],
        wishes=np.zeros([1, 3]),
        labels=labels,
        labels_lens=[labels.shape[1]],
    )
    total = np.take_along_axis(np.asarray(found["ctc"]), labels[..., None], -1).sum()
    np.testing.assert_allclose(total, -loss, atol=1e-3)
