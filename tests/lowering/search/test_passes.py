"""A search that reads an earlier one, other layers along a hypothesis, and prompts."""

import numpy as np
import pytest

from tests.helpers.models import each_target, load_text, pad_batch, random_model
from tests.lowering.search.oracle import assert_same, hypotheses, in_graph

SPEC = """
dims: {time: dynamic, label_time: dynamic, given_time: dynamic, model: 4, vocab: 3}
inputs:
  x: {shape: [batch, time, model]}
  labels: {shape: [batch, label_time], sparse: vocab}
  given: {shape: [batch, given_time], sparse: vocab}
network:
  log_probs: {class: linear, from: x, out_dim: vocab + 1, activation: log_softmax}
  first:
    class: rec
    axis: label_time
    network:
      output: {class: choice, from: log_probs, topology: ctc, target: labels}
  draft: %s
  embedded: {class: embedding, from: draft, out_dim: model}
  decoder:
    class: rec
    axis: label_time
    search_outputs: {weights: weights, after: after, all: x, one: 1.5}
    network:
      embed: {class: embedding, from: prev:output, out_dim: model}
      context: {class: cross_attention, from: embed, memory: embedded, heads: 2}
      weights: softmax(reduce_sum(x * embed, axis=model), axis=time)
      after: 2 * output + step_index()
      logits: {class: linear, from: context + embed, out_dim: vocab}
      output:
        class: choice
        from: log_softmax(logits)
        target: labels
        end_label: 0
        max_steps: length(draft) + 2
outputs: {weights: decoder.weights, logits: decoder.logits}
"""
TWO_PASSES = SPEC % "best_hypothesis(first, target=given)"
RNG = np.random.default_rng(3)
LENS = np.int32([5, 0, 3])
BATCH = {
    "x": pad_batch([RNG.normal(size=[n, 4]).astype("float32") for n in LENS]),
    "x_lens": LENS,
}
MODES = pytest.mark.parametrize(
    ("target", "mode"),
    [
        ("torch", "eager"),
        ("tensorflow", "graph"),
        pytest.param("tensorflow", "eager", marks=pytest.mark.slow),
        pytest.param("tensorflow", "xla", marks=pytest.mark.slow),
    ],
)


def best_of(found, name):
    lens = np.asarray(found[f"{name}_lens"])[:, 0]
    return np.asarray(found[name])[:, 0], lens


@MODES
def test_a_second_pass_is_a_search_from_the_best_of_the_first(target, mode):
    model = random_model(target, TWO_PASSES, xla=mode == "xla")
    found = in_graph(mode, model, BATCH, 3)
    given, given_lens = best_of(found, "first")
    assert given_lens.any()
    draft = {"given": given, "given_lens": given_lens}
    expected = random_model("torch", SPEC % "given").search(
        **BATCH, **draft, beam_size=3
    )
    for row in range(3):
        assert_same(hypotheses(found, row), hypotheses(expected, row))

    labels, lens = best_of(found, "decoder")
    forced = model(**BATCH, **draft, labels=labels, labels_lens=lens)
    np.testing.assert_allclose(
        found["decoder_weights"][:, 0], forced["weights"], atol=1e-5
    )
    np.testing.assert_array_equal(found["decoder_weights_lens"], LENS)
    np.testing.assert_array_equal(found["decoder_all"][0, 0, 0], BATCH["x"][0])
    np.testing.assert_array_equal(found["decoder_one"][:, 0, 0], 1.5)
    steps = np.arange(labels.shape[1])
    after = np.where(steps < lens[:, None], 2 * labels + steps, 0)
    np.testing.assert_array_equal(found["decoder_after"][:, 0], after)


def test_outputs_of_search_are_no_part_of_the_call():
    plain = TWO_PASSES.replace(
        "search_outputs: {weights: weights, after: after, all: x, one: 1.5}", ""
    )
    for only, is_same in ("outputs", True), ("search", False), (None, False):
        hashes = {load_text(spec, only=only).hash for spec in (plain, TWO_PASSES)}
        assert (len(hashes) == 1) == is_same


LANGUAGE_MODEL = """
include: [netgen:llama, netgen:language_models]
dims: {label_time: dynamic, prompt_time: dynamic, model: 8, vocab: 5}
inputs:
  prompt: {shape: [batch, prompt_time], sparse: vocab}
  labels: {shape: [batch, label_time], sparse: vocab}
network:
  decoder:
    class: rec
    axis: label_time
    network:
      embed: {class: embedding, from: prev:output, out_dim: model}
      placed: embed + positional_encoding(embed)
      layers: {class: llama_layer, from: placed, heads: 2, ff_dim: 8, repeat: 3}
      logits: {class: linear, from: layers, out_dim: vocab}
      output:
        class: choice
        from: log_softmax(logits)
        target: labels
        prefix: prompt
        end_label: 0
        max_steps: %s
outputs: [decoder.logits]
"""
PROMPTS = {
    "prompt": np.int32([[1, 2, 0, 4], [9, 9, 9, 9], [3, 9, 9, 9]]),
    "prompt_lens": np.int32([4, 0, 1]),
}


@MODES
def test_a_prompt_at_once_is_a_prompt_step_by_step(target, mode):
    spec = LANGUAGE_MODEL % 4
    assert "remember_prompt(" in load_text(spec).render(target)
    found = in_graph(mode, random_model(target, spec, xla=mode == "xla"), PROMPTS, 3)
    expected = random_model("torch", spec, optimize=False).search(
        **PROMPTS, beam_size=3
    )
    for row in range(3):
        assert_same(hypotheses(found, row), hypotheses(expected, row))


@each_target
def test_memory_follows_the_steps_taken(target):
    """Room for this limit would be terabytes."""
    spec = (LANGUAGE_MODEL % "2000000000").replace(
        "log_softmax(logits)",
        "log_softmax(logits + 3 * step_index() * (range(vocab) == 0))",
    )
    found = random_model(target, spec).search(**PROMPTS, beam_size=64)
    assert 1 < found["decoder"].shape[2] < 20


@each_target
def test_a_search_over_frames_gives_what_no_label_changes(target):
    spec = TWO_PASSES.replace("  first:\n", "  first:\n    search_outputs: [x]\n")
    found = random_model(target, spec).search(**BATCH, beam_size=2)
    np.testing.assert_array_equal(found["first_x"][0, 0, 0], BATCH["x"][0])
