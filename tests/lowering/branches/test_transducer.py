"""golden/transducer_step.yaml equals a NumPy loop, when called and in search."""

import numpy as np
import pytest
import tensorflow as tf

from tests.conformance.harness import assert_rows
from tests.helpers.models import MODES, build, in_mode, pad_batch, randomize_weights
from tests.helpers.paths import GOLDEN
from tests.helpers.reference import linear, log_softmax, lstm

SPEC = (GOLDEN / "transducer_step.yaml").read_text(encoding="utf-8")
# The same function, but the label network follows the choice and not the step before.
AFTER_CHOICE = SPEC.replace("prev:label", "label").replace(
    "encoder) + history", "encoder) + prev:history"
)
ALIGNMENTS = [
    np.int32(row) for row in ([2, 0, 0, 4, 1, 0], [0, 0, 3], [], [1, 1, 0, 2])
]
FRAMES = [
    np.random.default_rng(len(row)).normal(size=[len(row), 3]).astype(np.float32)
    for row in ALIGNMENTS
]
LENS = np.int32([len(row) for row in ALIGNMENTS])


def next_log_probs(frame, earlier, w):
    """The scores at one frame, after these choices."""
    labels = [label for label in earlier if label != 0]
    embedded = w["decoder.history.then.embedded.weight"][labels]
    history = lstm(embedded, w, "decoder.history.then.output")[-1] if labels else 0
    joint = np.tanh(linear(frame, w, "encoder") + history)
    return log_softmax(linear(joint, w, "decoder.logits"))


def best_hypotheses(frames, w, beam_size):
    beam = [(0.0, [])]
    for frame in frames:
        extended = [
            (score + log_prob, [*labels, label])
            for score, labels in beam
            for label, log_prob in enumerate(next_log_probs(frame, labels, w))
        ]
        beam = sorted(extended, reverse=True)[:beam_size]
    return beam


@pytest.mark.parametrize(
    "mode, optimize", [*((mode, True) for mode in MODES), ("eager", False)]
)
def test_call_equals_a_numpy_loop(mode, optimize):
    model = build(SPEC, optimize=optimize).Model()
    w = randomize_weights(model.parameters())

    def call(frames, alignment):
        return model(frames=frames, alignment=alignment, frames_lens=LENS)["log_probs"]

    signature = [tf.TensorSpec([None, None, 3]), tf.TensorSpec([None, None], tf.int32)]
    run = in_mode(mode, call, signature, autograph=False)
    expected = [
        np.reshape(
            [next_log_probs(f, row[:t], w) for t, f in enumerate(frames)], [-1, 5]
        )
        for frames, row in zip(FRAMES, ALIGNMENTS, strict=True)
    ]
    found = run(pad_batch(FRAMES), pad_batch(ALIGNMENTS, fill=3))
    assert_rows(found.numpy(), expected, "log_probs")


@pytest.mark.parametrize(
    "mode, xla", [("eager", False), ("graph", False), ("xla", True)]
)
@pytest.mark.parametrize("spec", [SPEC, AFTER_CHOICE], ids=["before", "after"])
def test_each_hypothesis_has_its_own_label_history(spec, mode, xla):
    model = build(spec, xla=xla).Model()
    w = randomize_weights(model.parameters())
    model.parameters()["decoder.logits.bias"].assign([1, 0, 0, 0, 0])  # many blanks
    w["decoder.logits.bias"] = np.array([1.0, 0, 0, 0, 0])

    def search(frames):
        return model.search(frames=frames, frames_lens=LENS, beam_size=3)

    run = in_mode(mode, search, [tf.TensorSpec([None, None, 3])], autograph=False)
    found = {name: x.numpy() for name, x in run(pad_batch(FRAMES)).items()}
    for row, frames in enumerate(FRAMES):
        for slot, (score, labels) in enumerate(best_hypotheses(frames, w, 3)):
            assert found["decoder"][row, slot, : len(frames)].tolist() == labels
            assert found["decoder_scores"][row, slot] == pytest.approx(score, abs=1e-4)


def test_the_label_network_sees_only_the_rows_that_emitted(monkeypatch):
    module, counts = build(SPEC), []
    step = module.Lstm.step

    def counting_step(self, x, state):
        counts.append(len(x))
        return step(self, x, state)

    monkeypatch.setattr(module.Lstm, "step", counting_step)
    alignment = pad_batch(ALIGNMENTS, fill=0)
    module.Model()(frames=pad_batch(FRAMES), alignment=alignment, frames_lens=LENS)
    assert counts == [0, *np.count_nonzero(alignment, axis=0)[:-1]]
