"""`--only` on the command line."""

import numpy as np
import pytest

import codegen
from codegen.commands.main import main
from tests.helpers.paths import GOLDEN

TEXT = (GOLDEN / "lm_fusion.yaml").read_text(encoding="utf-8").replace("256", "4")


@pytest.fixture
def netgen(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.yaml").write_text(TEXT)

    def run(line, status=0):
        assert main(line.split()) == status
        captured = capfd.readouterr()
        return captured.out + captured.err

    return run


def test_hash_and_summary(netgen):
    part = codegen.load("model.yaml", only=["losses", "outputs"])
    assert netgen("hash model.yaml --only outputs --only losses") == f"{part.hash}\n"
    assert "language_model" in netgen("summary model.yaml --only search")
    assert "language_model" not in netgen("summary model.yaml --only losses")


def test_check_takes_the_flag_and_repeats_it_in_its_advice(netgen):
    netgen("render model.yaml --only losses -o model.py")
    netgen("check model.yaml --only losses")
    assert "--update model.yaml --only search" in netgen(
        "check model.yaml --only search", 1
    )


@pytest.mark.parametrize(
    "old, new, verdict",
    [
        ("lm_scale: 0.3", "lm_scale: 0.5", "goes on"),
        ("outputs:\n", "outputs:\n  encoder: encoder\n", "goes on"),
        ("heads: 2", "heads: 1", "restarts"),
    ],
)
def test_diff_says_whether_an_edit_restarts_the_training(
    netgen, tmp_path, old, new, verdict
):
    (tmp_path / "new.yaml").write_text(TEXT.replace(old, new))
    assert f"\ntraining: {verdict}" in netgen("diff model.yaml new.yaml", 1)
    markdown = netgen("diff model.yaml new.yaml --format markdown", 1)
    assert f"**Training:** {verdict}" in markdown
    netgen("diff model.yaml new.yaml --only losses", int(verdict == "restarts"))


def test_a_part_loads_checkpoints_with_weights_that_it_has_lost(netgen, tmp_path):
    (tmp_path / "new.yaml").write_text(TEXT.replace(" + lm_scale * lm", ""))
    assert "old ones do not load" in netgen("diff model.yaml new.yaml", 1)
    assert "old ones still load" in netgen("diff model.yaml new.yaml --only search", 1)


def test_run_gives_the_losses_and_passes_over_other_inputs(netgen):
    pytest.importorskip("torch")
    found = netgen("run model.yaml --target torch --only losses")
    assert found.startswith("ce: total ") and found.endswith(", count 30\n")
    batch = {"data": np.ones([1, 2, 80]), "data_lens": [2], "labels": [[1]]}
    np.savez("batch.npz", **batch)
    line = "run model.yaml --target torch --only search --inputs batch.npz"
    assert "decoder_scores" in netgen(f"{line} --beam-size 2")
    assert "give --beam-size" in netgen(line, 2)
