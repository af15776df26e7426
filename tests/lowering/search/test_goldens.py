"""Search in the sample decoders, against brute force."""

import functools

import numpy as np
import pytest

from tests.helpers.models import (
    each_target,
    in_mode,
    pad_batch,
    random_model,
)
from tests.helpers.paths import GOLDEN
from tests.lowering.search.oracle import (
    all_sequences,
    assert_same,
    beam_search,
    hypotheses,
    row_of,
    teacher_forced,
)

VOCAB = 3
FRAMES = [
    np.random.default_rng(n).normal(size=[n, 2]).astype("float32") for n in (13, 0, 6)
]
CASES = {
    "attention_decoder": (
        {"mfcc": 2, "hidden": 4, "key": 5},
        {"data": pad_batch(FRAMES), "data_lens": np.array([13, 0, 6], "int32")},
        [4, 0, 2],
    ),
    "transformer": (
        {"num_layers": 2, "model": 8, "heads": 2, "source_vocab": 5},
        {
            "source": np.array([[4, 99], [99, 99], [2, 99]], "int32"),
            "source_lens": np.array([1, 0, 1], "int32"),
        },
        [3, 0, 3],
    ),
}


@functools.cache
def model_of(name, target="tensorflow", **render_options):
    params = {**CASES[name][0], "vocab": VOCAB}
    return random_model(target, GOLDEN / f"{name}.yaml", params, **render_options)


def search_in(mode, model, batch, beam_size):
    import tensorflow as tf

    def search(*values):
        return model.search(
            **dict(zip(batch, values, strict=True)), beam_size=beam_size
        )

    shapes = [[None] * min(x.ndim, 2) + list(x.shape[2:]) for x in batch.values()]
    signature = [
        tf.TensorSpec(s, x.dtype) for s, x in zip(shapes, batch.values(), strict=True)
    ]
    return in_mode(mode, search, signature, autograph=False)(*batch.values())


@pytest.mark.parametrize("name", CASES)
@each_target
def test_an_exhaustive_beam_equals_brute_force(name, target):
    model, (_, batch, limits) = model_of(name, target), CASES[name]
    if target == "torch":
        found = model.search(**batch, beam_size=40)
    else:
        found = search_in("graph", model, batch, beam_size=40)
    for row, limit in enumerate(limits):
        sequences = all_sequences(VOCAB, limit, end_labels=[0])
        scores = teacher_forced(model, row_of(batch, row), sequences)
        expected = sorted(zip(sequences, scores, strict=True), key=lambda s: -s[1])
        assert_same(hypotheses(found, row), expected)


@pytest.mark.parametrize("name", CASES)
@each_target
def test_a_narrow_beam_keeps_the_best_of_each_step_alone_and_in_a_batch(name, target):
    model, (_, batch, limits) = model_of(name, target), CASES[name]
    found = model.search(**batch, beam_size=2)
    for row, limit in enumerate(limits):
        alone = row_of(batch, row)
        score = functools.partial(teacher_forced, model, alone)
        expected = beam_search(score, VOCAB, 2, limit, end_labels=[0])
        assert_same(hypotheses(found, row), expected)
        assert_same(hypotheses(model.search(**alone, beam_size=2), 0), expected)


@pytest.mark.slow  # test_cli_xla.py compiles a smaller search
@pytest.mark.parametrize("name", CASES)
def test_the_xla_form_compiles_and_finds_the_same(name):
    _, batch, limits = CASES[name]
    expected = model_of(name).search(**batch, beam_size=3)
    found = search_in("xla", model_of(name, xla=True), batch, beam_size=3)
    for row in range(len(limits)):
        assert_same(hypotheses(found, row), hypotheses(expected, row))


@pytest.mark.parametrize("name", CASES)
@each_target
def test_an_empty_batch_has_no_hypotheses(name, target):
    batch = {key: x[:0] for key, x in CASES[name][1].items()}
    found = model_of(name, target).search(**batch, beam_size=2)
    assert found["decoder"].shape == (0, 2, 0)
    assert found["decoder_scores"].shape == found["decoder_lens"].shape == (0, 2)


@each_target
def test_fusion_adds_the_scaled_scores_of_the_language_model(target):
    text = (GOLDEN / "lm_fusion.yaml").read_text()
    fused = "outputs:\n  fused: log_softmax(decoder.logits) + 0.3 * decoder.lm\n"
    params = {"mel": 2, "hidden": 4, "vocab": VOCAB}
    model = random_model(target, text.replace("outputs:\n", fused), params)
    row = {"data": FRAMES[2][None, :3], "data_lens": np.array([3])}
    score = functools.partial(teacher_forced, model, row, output="fused")
    expected = beam_search(score, VOCAB, 4, 3, end_labels=[0])
    assert_same(hypotheses(model.search(**row, beam_size=4), 0), expected)
