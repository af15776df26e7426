"""Configs under `python -m returnn`, and weights on their way there and back."""

import ast
import importlib.util
import re
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest

from codegen.commands.main import main
from tests.helpers.models import build, randomize_weights
from tests.helpers.paths import GOLDEN, ROOT

EXAMPLE = ROOT / "examples" / "returnn"
SEARCH = """
import numpy as np

search_data = {
    "class": "StaticDataset",
    "data": [{"data": x} for x in np.load("rows.npz").values()],
    "output_dim": {"data": (9, 2)},
}
letters = {"vocab_file": None, "labels": list("abcde"), "unknown_label": None}
if "labels" in extern_data:
    extern_data["labels"]["vocab"] = letters
else:
    from returnn.datasets.util.vocabulary import Vocabulary

    vocab_dim.vocab = Vocabulary.create_vocab(**letters)
load, batch_size, search_do_eval = "ours.001", 1000, False
search_output_file, search_output_file_format = "found", "py"
"""
FORWARD = """#!returnn.py
task, load, forward_batch_size = "forward", "ours.001", 500
eval = {"class": "Task12AXDataset", "num_seqs": 3}
forward_output_layer, output_file = "log_probs", "found.hdf"
"""
SMALL = ["--set=hidden=4", "--set=mel=9", "--set=vocab=2"]


def returnn(folder, *arguments):
    command = [sys.executable, "-m", "returnn", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def netgen(*arguments):
    return main([str(argument) for argument in arguments])


def twelve_ax(folder, count):
    """The first sequences of the example's `dev` set, from a process of RETURNN's own."""
    script = (
        "import numpy as np; from returnn.datasets import init_dataset\n"
        f"d = init_dataset(dict(**{{'class': 'Task12AXDataset'}}, num_seqs={count}, fixed_random_seed=1))\n"
        f"d.init_seq_order(1); d.load_seqs(0, {count})\n"
        f"np.savez('dev', **{{f'{{k}}{{i}}': d.get_data(i, k) for i in range({count}) for k in ('data', 'classes')}})"
    )
    subprocess.run([sys.executable, "-c", script], cwd=folder, check=True)
    found = np.load(folder / "dev.npz")
    return [(found[f"data{i}"], found[f"classes{i}"]) for i in range(count)]


@pytest.mark.slow
def test_a_model_trains_in_returnn_and_then_runs_here(tmp_path):
    folder = shutil.copytree(EXAMPLE, tmp_path / "setup")
    spec = folder / "tagger.yaml"
    assert netgen("render", spec, "--target=returnn", "-o", folder / "tagger.py") == 0
    log = returnn(folder, "tagger.py", "training.py")
    trained = dict(re.findall(r"^epoch (\d) score: (\S+)", log, re.M))
    assert float(trained["2"]) < 0.7 * float(trained["1"])

    weights = tmp_path / "weights.npz"
    assert netgen("convert", spec, folder / "models" / "epoch.002", weights) == 0
    model = build(spec).Model()
    model.load_weights(str(weights))
    losses = [
        model.losses(data=x[None], classes=y[None], data_lens=[len(x)], training=False)[
            "ce"
        ]
        for x, y in twelve_ax(folder, 50)
    ]
    ours = sum(loss.total for loss in losses) / sum(
        float(loss.count) for loss in losses
    )
    theirs = float(re.findall(r"^dev: score (\S+)", log, re.M)[-1])
    assert float(ours) == pytest.approx(theirs, abs=1e-4)


@pytest.mark.slow
def test_forwarding_needs_no_targets(tmp_path):
    text = (EXAMPLE / "tagger.yaml").read_text(encoding="utf-8")
    spec = tmp_path / "tagger.yaml"
    spec.write_text(text.replace("target: classes", "target: classes, smoothing: 0.1"))
    build(spec).Model().save_weights(str(tmp_path / "w.npz"))
    assert netgen("render", spec, "--target=returnn", "-o", tmp_path / "model.py") == 0
    assert netgen("convert", spec, tmp_path / "w.npz", tmp_path / "ours.001") == 0
    (tmp_path / "forward.py").write_text(FORWARD)
    returnn(tmp_path, "forward.py", "model.py")
    with h5py.File(tmp_path / "found.hdf") as found:
        np.testing.assert_allclose(np.exp(found["inputs"]).sum(1), 1, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("only", [[], ["--only=search"]])
def test_returnn_searches_with_our_weights(tmp_path, only):
    text = (GOLDEN / "attention_decoder.yaml").read_text(encoding="utf-8")
    spec, params = tmp_path / "model.yaml", {
        "mfcc": 9,
        "hidden": 4,
        "key": 3,
        "vocab": 5,
    }
    spec.write_text(text, encoding="utf-8")
    flags = [f"--set={name}={value}" for name, value in params.items()]
    model = build(spec, params).Model()
    randomize_weights(model.parameters(), seed=3)
    model.save_weights(str(tmp_path / "w.npz"))
    assert (
        netgen(
            "render",
            spec,
            *flags,
            *only,
            "--target=returnn",
            "-o",
            tmp_path / "model.py",
        )
        == 0
    )
    assert (
        netgen("convert", spec, *flags, tmp_path / "w.npz", tmp_path / "ours.001") == 0
    )
    rows = [
        np.random.default_rng(n).normal(size=(n, 9)).astype("float32")
        for n in (30, 9, 17)
    ]
    np.savez(tmp_path / "rows.npz", *rows)
    (tmp_path / "search.py").write_text(SEARCH)
    returnn(tmp_path, "model.py", "search.py", "++task", "search", "++beam_size", "2")
    found = ast.literal_eval((tmp_path / "found").read_text())
    for row, x in enumerate(rows):
        ours = model.search(data=x[None], data_lens=[len(x)], beam_size=2)
        labels = ours["decoder"][0, 0, : ours["decoder_lens"][0, 0]].numpy()
        assert found[f"seq-{row}"].replace(" ", "") == "".join(
            "abcde"[n] for n in labels
        )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["conformer", "transformer"])
def test_returnn_builds_the_full_depth(name, tmp_path):
    small = ["--set=model=8", "--set=vocab=4"]
    assert (
        netgen(
            "render",
            GOLDEN / f"{name}.yaml",
            *small,
            "--target=returnn",
            "-o",
            tmp_path / "c.py",
        )
        == 0
    )
    returnn(tmp_path, "c.py", "++task", "initialize_model", "++model", "./first")
    assert (
        netgen(
            "convert",
            GOLDEN / f"{name}.yaml",
            *small,
            tmp_path / "first",
            tmp_path / "w.npz",
        )
        == 0
    )


@pytest.fixture
def fusion(tmp_path):
    """The arguments up to FROM, and weights of that model."""
    model = build(
        GOLDEN / "lm_fusion.yaml", dict(a[6:].split("=") for a in SMALL)
    ).Model()
    randomize_weights(model.parameters())
    model.save_weights(str(tmp_path / "w.npz"))
    return ["convert", GOLDEN / "lm_fusion.yaml", *SMALL], tmp_path / "w.npz"


def test_weights_come_back_unchanged(fusion, tmp_path):
    command, weights = fusion
    assert netgen(*command, weights, tmp_path / "epoch.001") == 0
    assert netgen(*command, tmp_path / "epoch.001.index", tmp_path / "back.npz") == 0
    np.testing.assert_equal(
        dict(np.load(tmp_path / "back.npz")), dict(np.load(weights))
    )


def test_what_does_not_fit_is_named_and_nothing_is_written(fusion, tmp_path, capfd):
    command, weights = fusion
    assert netgen(*command, weights, tmp_path / "good") == 0
    files = set(tmp_path.iterdir())
    for arguments, message in (
        (
            ["--set=mel=3", weights, tmp_path / "out"],
            "encoder.weight has shape (9, 16), not (3, 16)",
        ),
        (
            ["--set=mel=3", tmp_path / "good", tmp_path / "out.npz"],
            "encoder.weight has shape",
        ),
        ([tmp_path / "absent", tmp_path / "out.npz"], "absent: No such file"),
        ([weights, tmp_path / "absent" / "out"], "cannot write"),
        ([weights, tmp_path / "out.npz"], "must differ in format"),
    ):
        assert netgen(*command, *arguments) == 2
        assert message in capfd.readouterr().err
    assert set(tmp_path.iterdir()) == files


@pytest.mark.slow
@pytest.mark.skipif(
    not all(map(importlib.util.find_spec, ("sisyphus", "i6_core", "librosa"))),
    reason="Sisyphus and i6_core are on no registry; i6_core needs librosa",
)
def test_only_the_job_id_reaches_the_hash_of_a_training(tmp_path):
    folder = shutil.copytree(EXAMPLE, tmp_path / "setup")
    script = "import workflow; print(workflow.training_job()._sis_id())"

    def python(code):
        done = subprocess.run(
            [sys.executable, "-c", code], cwd=folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    spec, first = folder / "tagger.yaml", python(script)
    text = spec.read_text(encoding="utf-8")
    spec.write_text(text.replace("hidden", "memory") + "# a remark\n", encoding="utf-8")
    assert python(script) == first
    spec.write_text(text.replace("hidden: 16", "hidden: 17"), encoding="utf-8")
    assert python(script) != first

    python(
        "import os, workflow; job = workflow.training_job()\n"
        "render = job.returnn_config.python_epilog_hash.creator\n"
        "os.makedirs(os.path.dirname(render.out_model.get_path())); render.run()\n"
        "job.returnn_config.write('returnn.config')"
    )
    log = returnn(folder, "returnn.config", "++model", "models/epoch")
    assert "Finished training in epoch 2" in log
