"""`sample: true` draws each sequence as often as it is probable."""

from collections import Counter

import numpy as np
import pytest

from tests.helpers.models import build, each_target, random_model
from tests.lowering.search.oracle import (
    all_sequences,
    in_graph,
    log_softmax,
    row_of,
    teacher_forced,
)

SPEC = """
params: {k: null, p: null}
dims: {label_time: dynamic, prompt_time: dynamic, model: 4, vocab: 3}
inputs:
  temperature: {shape: [batch]}
  prompt: {shape: [batch, prompt_time], sparse: vocab}
  labels: {shape: [batch, label_time], sparse: vocab}
network:
  decoder:
    class: rec
    axis: label_time
    network:
      embed: {class: embedding, from: prev:output, out_dim: model}
      history: {class: self_attention, from: embed, heads: 2, causal: true}
      raw: {class: linear, from: history, out_dim: vocab}
      logits: keep_top(raw / temperature, k=k, p=p)
      output:
        class: choice
        from: logits
        sample: true
        target: labels
        prefix: prompt
        end_label: 0
        max_steps: 3
outputs: {logits: decoder.logits}
"""
BATCH = {
    "temperature": np.float32([1, 0.5]),
    "prompt": np.int32([[1, 2], [9, 9]]),
    "prompt_lens": np.int32([2, 0]),
}
DRAWS = 4000


def drawn(found, row):
    labels, lens = (
        np.asarray(found[name])[row] for name in ("decoder", "decoder_lens")
    )
    return [tuple(x[:n]) for x, n in zip(labels, lens, strict=True)]


@pytest.mark.parametrize("params", [{}, {"k": 2}], ids=["all", "top"])
@pytest.mark.parametrize(
    ("target", "mode"),
    [
        ("torch", "eager"),
        ("tensorflow", "graph"),
        pytest.param("tensorflow", "xla", marks=pytest.mark.slow),
    ],
)
def test_frequencies_and_scores(target, mode, params):
    pytest.importorskip("torch").manual_seed(0)
    model = random_model(target, SPEC, params, xla=mode == "xla")
    found, sequences = in_graph(mode, model, BATCH, DRAWS), all_sequences(3, 3, [0])
    for index in range(2):
        row = row_of(BATCH, index)
        scores = teacher_forced(model, row, sequences, prefix=row["prompt"][0])
        exact, samples = dict(zip(sequences, scores, strict=True)), drawn(found, index)
        np.testing.assert_allclose(
            found["decoder_scores"][index], [exact[x] for x in samples], atol=1e-4
        )
        counts = Counter(samples)
        for sequence, score in exact.items():
            mean = DRAWS * np.exp(score)
            assert abs(counts[sequence] - mean) <= 4.5 * np.sqrt(mean) + (mean > 0)
        assert list(np.asarray(found["decoder_scores"])[index]) != sorted(
            np.asarray(found["decoder_scores"])[index], reverse=True
        )


@each_target
def test_a_seed_repeats_the_draws_and_a_call_does_not(target):
    generated = build(SPEC, target=target)

    def two_calls(seed):
        if target == "torch":
            pytest.importorskip("torch").manual_seed(seed)
        model = generated.Model(seed=seed)
        return [drawn(model.search(**BATCH, beam_size=20), 0) for _ in range(2)]

    first, second = two_calls(1)
    assert first != second and two_calls(1) == [first, second] != two_calls(2)


@each_target
@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ("k=2", [1, 3]),
        ("k=3", [0, 1, 3]),  # of two equal ones, the first
        ("p=0.5", [1, 3]),
        ("p=0.39", [1]),
        ("p=0", [1]),
        ("k=2, p=0.55", [1]),  # 4 / 7 of what `k` leaves
        ("k=9, p=1", [0, 1, 2, 3]),
    ],
)
def test_keep_top(target, options, kept):
    spec = f"""
        inputs: {{x: {{shape: [batch, 4]}}}}
        network: {{output: "keep_top(x, {options})"}}
    """
    x = (log_softmax(np.log([[0.15, 0.4, 0.15, 0.3]])) + 7).astype("float32")
    expected = np.where(np.isin(range(4), kept), x, -np.inf)
    np.testing.assert_array_equal(random_model(target, spec)(x=x)["output"], expected)
