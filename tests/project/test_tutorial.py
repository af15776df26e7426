"""examples/g2p: its data, its error rates, and a few steps of its training."""

import importlib
import re

import numpy as np
import pytest


@pytest.fixture(scope="module")
def g2p():
    # Imported here, so that collecting the tests does not start TensorFlow.
    return importlib.import_module("examples.g2p.train")


def test_a_tenth_of_the_words_is_held_out(g2p):
    training, held_out = g2p.load_lexicons()
    assert not training.keys() & held_out.keys()
    assert len(held_out) / (len(training) + len(held_out)) == pytest.approx(0.1, 0.02)
    assert (training | held_out)["read"] == [["R", "EH", "D"], ["R", "IY", "D"]]


def test_errors_count_against_the_closest_pronunciation(g2p):
    lexicon = {"a": [list("ABC"), list("AB")], "b": [list("KITTEN"), list("Q")]}
    found = {"a": list("AB"), "b": list("SITTING")}
    assert g2p.error_rates(found, lexicon) == (3 / 8, 1 / 2)
    assert g2p.error_rates({"a": []}, lexicon) == (1, 1)


@pytest.fixture
def lexicons(g2p, monkeypatch):
    small = [dict(list(side.items())[:300]) for side in g2p.load_lexicons()]
    monkeypatch.setattr(g2p, "load_lexicons", lambda: small)
    return small


def run(g2p, folder, steps):
    g2p.main([f"--folder={folder}", f"--steps={steps}", "--words=4"])
    with np.load(folder / "weights.npz") as weights:
        return dict(weights)


def test_a_few_steps_give_error_rates_and_plots(g2p, lexicons, tmp_path, capsys):
    run(g2p, tmp_path, 2)
    printed = capsys.readouterr().out
    assert re.search(r"4 words: phoneme error rate [\d.]+%, word error rate", printed)
    for plot in ("curve.png", "alignment.png"):
        assert (tmp_path / plot).read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow  # traces the training step three times
def test_a_resumed_run_equals_an_unbroken_one(g2p, lexicons, tmp_path, capsys):
    # These steps are all in the warm-up, where the rate does not depend on `--steps`.
    early, resumed = (run(g2p, tmp_path / "resumed", steps) for steps in (2, 5))
    assert "Resuming after step 2" in capsys.readouterr().out

    model = g2p.runpy.run_path(str(tmp_path / "resumed" / "g2p.py"))["Model"](seed=0)
    losses = g2p.train(model, lexicons[0], 5, tmp_path / "unbroken")
    assert losses[-1] < losses[0]
    for path, weight in model.parameters().items():
        np.testing.assert_allclose(resumed[path], weight, atol=1e-6)
        assert not np.array_equal(early[path], resumed[path])
