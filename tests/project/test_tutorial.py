"""examples/g2p: its data, its error rates, and a few steps of its training."""

import importlib
import re

import numpy as np
import pytest

from tests.helpers.models import each_target
from tests.helpers.paths import ROOT


@pytest.fixture
def g2p(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples" / "g2p")  # as for a script there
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


def run(g2p, target, folder, *flags):
    g2p.main([f"--target={target}", f"--folder={folder}", "--words=4", *flags])
    return (folder / "found.txt").read_text()


@pytest.mark.parametrize(
    "target, other",
    [
        ("tensorflow", "torch"),
        pytest.param("torch", "tensorflow", marks=pytest.mark.slow),
    ],
)
def test_a_few_steps_give_weights_that_the_other_target_searches_alike(
    g2p, lexicons, tmp_path, capsys, target, other
):
    found = run(g2p, target, tmp_path, "--steps=2")
    printed = capsys.readouterr().out
    assert re.search(r"4 words: phoneme error rate [\d.]+%, word error rate", printed)
    for plot in ("curve.png", "alignment.png"):
        assert (tmp_path / plot).read_bytes().startswith(b"\x89PNG")
    weights = f"--weights={tmp_path / 'weights.npz'}"
    assert run(g2p, other, tmp_path / "other", weights) == found


@pytest.mark.slow  # traces the training step three times
@each_target
def test_a_resumed_run_equals_an_unbroken_one(g2p, lexicons, tmp_path, capsys, target):
    def trained(folder, steps):
        run(g2p, target, tmp_path / folder, f"--steps={steps}")
        return dict(np.load(tmp_path / folder / "weights.npz"))

    # These steps are all in the warm-up, where the rate does not depend on `--steps`.
    early, resumed = trained("resumed", 2), trained("resumed", 5)
    assert "Resuming after step 2" in capsys.readouterr().out
    for path, weight in trained("unbroken", 5).items():
        np.testing.assert_allclose(resumed[path], weight, atol=1e-6)
        assert not np.array_equal(early[path], resumed[path])
