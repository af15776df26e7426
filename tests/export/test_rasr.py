"""A plain beam search over RASR's graphs, which knows them by their metadata alone."""

import re
from pathlib import Path

import numpy as np
import pytest

from tests.helpers.paths import GOLDEN

onnxruntime = pytest.importorskip("onnxruntime")


def small(name):
    text = (GOLDEN / f"{name}.yaml").read_text(encoding="utf-8")
    return re.sub(r"\b(80|40|128|256|500|1030)\b(?!\.)", "6", text)


LANGUAGE_MODEL = """\
dims: {vocab: 5}
inputs: {row: {shape: [batch]}}
network:
  decoder:
    class: rec
    end: output == 0
    max_steps: 6
    network:
      embed: {class: embedding, from: prev:output, out_dim: 4}
      placed: embed + positional_encoding(embed)
      att: {class: self_attention, from: placed, heads: 2, causal: true, position: rotary}
      logits: {class: linear, from: att + step_index(), out_dim: vocab}
      output: {class: choice, from: log_softmax(logits), initial: 2}
outputs: []
"""
TWO_SOURCES = """\
dims: {time: dynamic, other: dynamic, vocab: 3}
inputs:
  a: {shape: [batch, time, vocab]}
  b: {shape: [batch, other, vocab]}
  prompt: {shape: [batch, time], sparse: vocab}
network:
  decoder:
    class: rec
    end: false
    max_steps: 3
    network:
      output: {class: choice, from: "rec_unstack(a, axis=time) + rec_unstack(b, axis=other)"}
outputs: []
"""


class Graph:
    def __init__(self, path):
        self.session = onnxruntime.InferenceSession(path)
        self.state_of = self.session.get_modelmeta().custom_metadata_map

    def __call__(self, hypotheses=(), **others):
        """Joins the states of hypotheses along axis 0, and gives results by state."""
        given = {
            x.name: (
                np.concatenate([h[self.state_of[x.name]] for h in hypotheses])
                if x.name in self.state_of
                else others[x.name]
            )
            for x in self.session.get_inputs()
        }
        names = [self.state_of.get(x.name, x.name) for x in self.session.get_outputs()]
        return dict(zip(names, self.session.run(None, given), strict=True))


def beam_search(folder, inputs, size, end_label, steps=None):
    """The best first: scores and labels. Without `steps`, one for each frame."""
    graphs = {path.stem: Graph(path) for path in Path(folder).glob("*.onnx")}
    encoded = graphs["encoder"](**inputs) if "encoder" in graphs else {}
    steps = steps or int(encoded["encoder_states_size"][0])
    beam = [(0.0, [], graphs["state_initializer"](**encoded))]
    for step in range(steps):
        running = [h for h in beam if h[1][-1:] != [end_label]]
        if not running:
            break
        costs = graphs["scorer"]([state for *_, state in running])["scores"]
        candidates = [h for h in beam if h[1][-1:] == [end_label]] + [
            (score - cost, [*labels, label], state)
            for (score, labels, state), row in zip(running, costs, strict=True)
            for label, cost in enumerate(row)
        ]
        beam = sorted(candidates, key=lambda h: -h[0])[:size]
        grown = [i for i, h in enumerate(beam) if len(h[1]) == step + 1]
        if grown and step + 1 < steps:
            token = np.int32([beam[i][1][-1] for i in grown])
            new = graphs["state_updater"](
                [beam[i][2] for i in grown], token=token, **encoded
            )
            for row, i in enumerate(grown):
                beam[i] = (*beam[i][:2], {k: x[row : row + 1] for k, x in new.items()})
    return [score for score, *_ in beam], [labels for _, labels, _ in beam]


def assert_finds_the_same(model, inputs, end_label, steps=None):
    scores, labels = beam_search("graphs", inputs, 4, end_label, steps)
    found = model.search(**inputs, beam_size=4)
    pairs = zip(found["decoder"][0].tolist(), found["decoder_lens"][0], strict=True)
    assert labels == [row[:length] for row, length in pairs][: len(labels)]
    np.testing.assert_allclose(
        scores, found["decoder_scores"][0, : len(scores)], atol=1e-3
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "name, source, features, end_label",
    [
        pytest.param("lm_fusion", "data", 6, 0, marks=pytest.mark.each_class),
        ("attention_decoder", "data", 6, 0),
        ("transducer_step", "frames", 3, None),
    ],
)
def test_a_plain_beam_search_equals_the_models(
    export, name, source, features, end_label
):
    model = export(small(name), "--format", "rasr", "-o", "graphs")
    for length in 30, 4:
        x = np.random.default_rng(length).normal(size=[1, length, features])
        inputs = {source: x.astype("float32"), f"{source}_lens": np.int32([length])}
        assert_finds_the_same(model, inputs, end_label)

    for name in "state_initializer", "state_updater", "scorer":
        session = Graph(f"graphs/{name}.onnx").session
        for x in *session.get_inputs(), *session.get_outputs():
            assert x.type in ("tensor(float)", "tensor(int32)")
    assert session.get_outputs()[0].shape[0] == "hypotheses"


@pytest.mark.slow
def test_a_language_model_with_a_history_needs_no_encoder(export):
    Path("graphs").mkdir()
    Path("graphs/encoder.onnx").write_text("of an earlier export")
    model = export(LANGUAGE_MODEL, "--format", "rasr", "-o", "graphs")
    assert not Path("graphs/encoder.onnx").exists()
    assert_finds_the_same(model, {"row": np.zeros(1)}, end_label=0, steps=6)


@pytest.mark.parametrize(
    "edit, line, reason",
    [
        (("", ""), 7, "reads along `time`, `other`"),
        (('other)"', 'other)", prefix: prompt'), 12, "takes no `prefix`"),
    ],
)
def test_what_rasr_cannot_pass_is_refused(export, capfd, edit, line, reason):
    export(TWO_SOURCES.replace(*edit), "--format", "rasr", "-o", "graphs", status=2)
    message = capfd.readouterr().err
    assert message.startswith(f"model.yaml:{line}:") and reason in message
    assert not Path("graphs").exists()
