"""Searches over frames give what listing all alignments gives."""

import functools
import textwrap

import numpy as np
import pytest

from tests.helpers.models import each_target, pad_batch, random_model
from tests.lowering.search import frame_oracle
from tests.lowering.search.oracle import assert_same, hypotheses, in_graph, row_of

SPEC = """
params: {topology: ctc, merge: sum, blank: -1, end: null, most: null, power: 0}
dims: {time: dynamic, label_time: dynamic, prompt_time: dynamic, model: 4, classes: 3}
inputs:
  x: {shape: [batch, time, model]}
  labels: {shape: [batch, label_time], sparse: classes}
  prompt: {shape: [batch, prompt_time], sparse: classes}
network:
  decoder:
    class: rec
    axis: label_time + 1
    search_outputs: [history]
    network:
      embed: {class: embedding, from: prev:output, out_dim: model}
%s
      scores: {class: linear, from: tanh(x + history), out_dim: classes}
      label_score: {class: linear, from: history, out_dim: classes}
      output:
        class: choice
        from: scores
        label_score: label_score
        topology: topology
        merge: merge
        blank: blank
        end_label: end
        max_labels_per_frame: most
        length_normalization: power
        first_frames: true
        initial: 1
        target: pad(labels, padding=[0, 1])
        %s
outputs:
  scores: decoder.scores
  label_score: decoder.label_score
  history: decoder.history
"""
HISTORIES = {
    "lstm": "history: {class: lstm, from: embed, out_dim: model}",
    "attention": """
        placed: embed + positional_encoding(embed)
        history: {class: self_attention, from: placed, heads: 2, causal: true, position: rotary}
    """,
    "convolution": "history: {class: conv, from: embed, size: 3, padding: causal, out_dim: model}",
    "feedback": """
        before: {class: linear, from: prev:history, out_dim: model}
        history: tanh(embed + before + 0.1 * cast(step_index(), dtype=float32))
    """,
    "late": """
        chosen: {class: embedding, from: output, out_dim: model}
        summed: {class: gru, from: chosen + embed, out_dim: model}
        history: prev:summed + embed
    """,
    "branch": """
        history:
          class: if
          cond: prev:output == 1
          then: {output: {class: gru, from: embed, out_dim: model}}
          default: 0.5 * prev:history
    """,
    "attends": "history: {class: cross_attention, from: embed, memory: x, heads: 2}",
    "history": "history: reduce_mean(history(embed), axis=decoder.so_far)",
}
TOPOLOGIES = {
    "ctc": {},
    "monotonic": {},
    "transducer": {"most": 2},
}
ALL = 130  # more than there are sequences
SLOW = pytest.mark.slow


def spec_of(history, prefix):
    layers = textwrap.indent(textwrap.dedent(HISTORIES[history]).strip(), " " * 6)
    return SPEC % (layers, "prefix: prompt" * prefix)


def batch_of(lens):
    rng = np.random.default_rng(0)
    rows = [rng.normal(size=[n, 4]).astype("float32") for n in lens]
    prompts = [np.int32(x) for x in ([0, 1], [1], [], [0])][: len(lens)]
    return {
        "x": pad_batch(rows),
        "x_lens": np.int32(lens),
        "prompt": pad_batch(prompts, fill=99),
        "prompt_lens": np.int32([len(x) for x in prompts]),
    }


class Case:
    def __init__(self, topology, history="lstm", prefix=False, **params):
        self.params = {"topology": topology, **TOPOLOGIES[topology], **params}
        self.spec, self.has_prefix = spec_of(history, prefix), prefix
        self.batch = batch_of(
            [3, 0, 2, 1] if topology == "transducer" else [4, 0, 3, 1]
        )
        self.teacher = random_model("torch", self.spec, self.params)
        self.problem = functools.cache(self._problem)

    def _problem(self, index):
        row, get = row_of(self.batch, index), self.params.get
        prefix = row["prompt"][0] if self.has_prefix else ()
        return frame_oracle.Problem(
            frame_oracle.forced_scores(self.teacher, row, prefix),
            frames=int(row["x_lens"][0]),
            classes=3,
            topology=get("topology"),
            blank=get("blank", 2),
            merge=get("merge", "sum"),
            end_label=get("end"),
            most=get("most"),
            power=get("power", 0),
        )

    def check(self, target, mode="eager", sizes=(ALL, 2), **render_options):
        model = random_model(target, self.spec, self.params, **render_options)
        for size in sizes:
            found = in_graph(mode, model, self.batch, size)
            for index in range(4):
                problem, got = self.problem(index), hypotheses(found, index)
                if size == ALL:
                    # Among so many, some scores are all but equal.
                    assert_same(sorted(got), sorted(frame_oracle.brute_force(problem)))
                    self.check_along(found, index, got)
                else:
                    assert_same(got, frame_oracle.pruned(problem, size))

    def check_along(self, found, index, got):
        firsts = frame_oracle.first_frames(self.problem(index))
        for slot, (labels, _) in enumerate(got):
            frames = np.asarray(found["decoder_frames"])[index, slot]
            assert tuple(frames[: len(labels)]) == firsts[labels]
            assert not frames[len(labels) :].any()
        slot = max(range(len(got)), key=lambda slot: len(got[slot][0]))
        row, labels = row_of(self.batch, index), got[slot][0]
        prefix = row["prompt"][0] if self.has_prefix else ()
        target = np.int32([[*prefix, *labels]])
        forced = self.teacher(**row, labels=target, labels_lens=[target.shape[1]])
        np.testing.assert_allclose(
            np.asarray(found["decoder_history"])[index, slot, : len(labels)],
            np.asarray(forced["history"])[0, len(prefix) : -1],
            atol=1e-4,
        )


@each_target
@pytest.mark.parametrize("topology", TOPOLOGIES)
@pytest.mark.parametrize(
    "options",
    [{}, {"merge": "max", "blank": 0, "end": 0, "power": 0.7}, {"end": 0}],
    ids=["plain", "blank_ends", "label_ends"],
)
def test_each_sequence_has_the_score_of_its_alignments(target, topology, options):
    Case(topology, **options).check(target, sizes=(ALL, 1, 3))


@pytest.mark.parametrize("target", ["torch", pytest.param("tensorflow", marks=SLOW)])
@pytest.mark.parametrize("topology", ["ctc", "transducer"])
@pytest.mark.parametrize("prefix", [False, True], ids=["", "prefix"])
@pytest.mark.parametrize("history", HISTORIES)
def test_states_follow_their_labels(target, topology, history, prefix):
    Case(topology, history, prefix).check(target)


@pytest.mark.parametrize("topology", TOPOLOGIES)
@pytest.mark.parametrize("history", ["lstm", "attention"])
def test_without_the_optimiser(topology, history):
    Case(topology, history, prefix=True).check("torch", optimize=False)


@pytest.mark.parametrize(
    ("topology", "history", "mode"),
    [
        pytest.param(
            topology,
            history,
            mode,
            marks=() if (history, mode) == ("attention", "graph") else SLOW,
        )
        for topology in ("ctc", "transducer")
        for history in HISTORIES
        for mode in ("graph", "xla")
    ],
)
def test_in_a_graph(topology, history, mode):
    case = Case(topology, history, prefix=True)
    case.check("tensorflow", mode, sizes=[3], xla=mode == "xla")


NORMALISED = """
params: {topology: ctc, most: null}
dims: {time: dynamic, label_time: dynamic, model: 4, vocab: 2}
inputs:
  x: {shape: [batch, time, model]}
  labels: {shape: [batch, label_time], sparse: vocab}
network:
  plain: {class: linear, from: x, out_dim: vocab + 1}
  decoder:
    class: rec
    axis: label_time + 1
    network:
      embed: {class: embedding, from: prev:output, out_dim: model}
      history: {class: lstm, from: embed, out_dim: model}
      logits: {class: linear, from: tanh(x + history), out_dim: vocab + 1}
      output:
        class: choice
        from: log_softmax(%s)
        topology: topology
        max_labels_per_frame: most
        target: pad(labels, padding=[0, 1])
outputs: [plain]
losses:
  loss: {%s, target: labels}
"""


@each_target
@pytest.mark.parametrize(
    ("topology", "scores", "loss"),
    [
        ("ctc", "plain", "class: ctc, from: plain"),
        (
            "monotonic",
            "logits",
            "class: transducer, from: decoder.logits, monotonic: true",
        ),
        ("transducer", "logits", "class: transducer, from: decoder.logits"),
    ],
)
def test_a_score_is_that_of_the_matching_loss(target, topology, scores, loss):
    spec, params = NORMALISED % (scores, loss), {
        "topology": topology,
        **TOPOLOGIES[topology],
    }
    row = {"x": batch_of([3])["x"], "x_lens": [3]}
    found = random_model(target, spec, params).search(**row, beam_size=ALL)
    model = random_model("tensorflow", spec, params)
    short = [item for item in hypotheses(found, 0) if len(item[0]) <= 2]
    assert len(short) == 7
    for labels, score in short:
        target = np.int32([labels]).reshape(1, -1)
        loss = model.losses(**row, labels=target, labels_lens=[len(labels)])["loss"]
        np.testing.assert_allclose(score, -float(loss.total), atol=1e-4)


@each_target
@pytest.mark.parametrize("topology", TOPOLOGIES)
@pytest.mark.parametrize("rows", [2, 0])
def test_a_batch_without_frames(target, topology, rows):
    params = {"topology": topology, **TOPOLOGIES[topology]}
    model = random_model(
        target, NORMALISED % ("logits", "class: ctc, from: plain"), params
    )
    x, lens = np.zeros([rows, 0, 4], "float32"), np.zeros([rows], "int32")
    found = model.search(x=x, x_lens=lens, beam_size=2)
    assert tuple(found["decoder"].shape) == (rows, 2, 0)
    assert [hypotheses(found, row) for row in range(rows)] == [[((), 0.0)]] * rows
