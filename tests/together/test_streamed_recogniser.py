"""The library's Conformer from audio, streamed with a CTC and LM search, and exported."""

import itertools

import numpy as np
import pytest

from tests.export.test_streams import exported
from tests.planning.streaming.feeding import (
    as_arrays,
    as_inputs,
    random_chunks,
    random_rows,
    stream,
    streaming_model,
)

SPEC = """
include: [netgen:log_mel, netgen:vgg, netgen:conformer, netgen:language_models]
dims: {time: dynamic, label_time: dynamic, model: 8, vocab: 3}
inputs:
  x: {shape: [batch, time]}
  labels: {shape: [batch, label_time], sparse: vocab}
network:
  features: {class: log_mel_frontend, from: x, mel: 8}
  frontend: {class: vgg_subsampling, from: features, out_dim: model,
             channels1: 2, channels2: 2, channels3: 2, channels4: 2}
  encoder: {class: conformer_block, from: frontend, repeat: 2, heads: 2, kernel_size: 3,
            causal: true, conv_padding: causal, lora: {rank: 1}, recompute: true, layer_drop: 0.1}
  log_probs: {class: linear, from: encoder, out_dim: vocab, activation: log_softmax}
  decoder:
    class: rec
    axis: label_time
    network:
      lm: {class: transformer_lm, from: prev:output, vocab: vocab, num_layers: 1, model_dim: 4, heads: 1}
      lm_scores: log_softmax(lm)
      output: {class: choice, from: log_probs, topology: ctc, blank: 0, end_label: 0,
               label_score: 0.5 * lm_scores, target: labels}
outputs:
  log_probs: log_probs
  lm: decoder.lm_scores
"""
ROWS = random_rows([2300, 1700, 100], shape=())  # 3, 2 and no frames
BEAM = 16  # drops nothing


def scores_by_brute_force(model, row):
    """Of each label sequence: all its alignments, and the language model."""

    def call(labels):
        given = {"labels": np.int32([[*labels, 0]]), "labels_lens": [len(labels) + 1]}
        return as_arrays(model(**as_inputs([row], spare=2000), **given))

    frames, totals = call([]), {}
    log_probs = frames["log_probs"][0, : frames["log_probs_lens"][0]]
    for path in itertools.product(range(3), repeat=len(log_probs)):
        labels = tuple(label for label, _ in itertools.groupby(path) if label)
        score = sum(frame[label] for frame, label in zip(log_probs, path, strict=True))
        totals[labels] = np.logaddexp(totals.get(labels, -np.inf), score)
    return {
        labels: total
        + 0.5 * call(labels)["lm"][0, range(len(labels) + 1), [*labels, 0]].sum()
        for labels, total in totals.items()
    }


def assert_finds_the_best(model, found):
    for number, row in enumerate(ROWS):
        expected = scores_by_brute_force(model, row)
        for slot, best in enumerate(sorted(expected, key=expected.get)[:-4:-1]):
            labels, length, score = (
                found[f"decoder{end}"][number, slot] for end in ("", "_lens", "_scores")
            )
            assert tuple(labels[:length]) == best
            np.testing.assert_allclose(score, expected[best], atol=1e-3)


@pytest.mark.parametrize(
    "target", ["torch", pytest.param("tensorflow", marks=pytest.mark.slow)]
)
def test_the_streamed_search_equals_brute_force(target):
    model = streaming_model(target, SPEC, only=["search", "outputs.log_probs"])
    results, _ = stream(model, ROWS, {}, most=900, beam_size=BEAM)
    assert_finds_the_best(streaming_model(target, SPEC), results[-1])


@pytest.mark.slow
def test_the_search_in_a_saved_model(tmp_path):
    tf = pytest.importorskip("tensorflow")
    parts = "--only=search", "--only=outputs.log_probs"
    model = exported(tmp_path, SPEC, "--format=savedmodel", *parts)
    loaded = tf.saved_model.load(tmp_path / "out")
    served = loaded.search_stream
    state = served.initial_state(tf.constant(len(ROWS)), beam_size=tf.constant(BEAM))
    for chunk in random_chunks(ROWS, most=900):
        given = tf.nest.map_structure(tf.constant, as_inputs(chunk))
        _, state = served.step(state, **given)
    assert_finds_the_best(model, as_arrays(served.finish(state)))


@pytest.mark.slow
def test_the_encoder_passes_the_trials_of_its_export(tmp_path):
    exported(tmp_path, SPEC, "--only=outputs.log_probs")
    assert (tmp_path / "out" / "step.onnx").exists()
