"""Training and recognition in each engine, in processes of its own."""

import ast
import inspect
import os
import subprocess
import sys

import numpy as np
import pytest
import torch

import codegen
from tests.helpers.models import build

MINIRETURNN = os.environ.get("NETGEN_MINIRETURNN")
SPEC = """
dims: {time: dynamic, symbols: 9, hidden: 8, labels: 2}
inputs:
  data: {shape: [batch, time, symbols]}
  classes: {shape: [batch, time], sparse: labels}
  epoch: {shape: [], dtype: int32}
  step: {shape: [], dtype: int32}
  lm_scale: {shape: []}
network:
  encoder: {class: lstm, from: data, out_dim: hidden}
  decoder:
    class: rec
    axis: time
    network:
      logits: {class: linear, from: rec_unstack(encoder), out_dim: labels}
      lm: {class: embedding, from: prev:output, out_dim: labels}
      output: {class: choice, from: log_softmax(logits) + lm_scale * lm, target: classes}
outputs:
  short: pool(decoder.logits, mode=max, size=2)
  epochs: epoch + 0 * length(data)
losses:
  ce: {class: cross_entropy, from: decoder.logits, target: classes}
  never: {class: cross_entropy, from: decoder.logits, target: classes, mask: classes > 5}
  epochs: {class: loss, from: epoch + 0.0 * length(data)}
  steps: {class: loss, from: step + 0.0 * length(data)}
"""


# The config gets this function too. Importing RETURNN here would end TensorFlow's eager mode.
def sequences(count):
    rng = np.random.default_rng(count)
    frames = [rng.normal(size=[rng.integers(3, 9), 9]) for _ in range(count)]
    return [{"data": np.float32(x), "classes": np.int32(x[:, 0] > 0)} for x in frames]


DATA = f"""
import numpy as np
{inspect.getsource(sequences)}
def dataset(count):
    dims = {{"data": (9, 2), "classes": (2, 1)}}
    return {{"class": "StaticDataset", "data": sequences(count), "output_dim": dims}}
"""
TRAINING = """
train, dev = dataset(40), dataset(4)
optimizer, learning_rate, learning_rate_file = {"class": "adamw"}, 0.02, "scores"
model, random_seed = "models/epoch", 7
"""
COMMON = 'device, batch_size, max_seqs, log_verbosity = "cpu", 10000, 4, 4\n'
NO_WORKERS = 'torch_dataloader_opts, num_workers_per_gpu = {"num_workers": 0}, 0\n'
FORWARD = f"""{NO_WORKERS}
task, load = "forward", "models/epoch.001"
forward_data = forward = dataset(4)
"""
AUTOCAST = 'torch_amp, torch_amp_options = "bfloat16", {"dtype": "bfloat16"}\n'
WITH_LM = """
beam_size = 3
load_ignore_missing_vars = True
search_vocab = {"vocab_file": None, "labels": ["no", "yes"], "unknown_label": None}
preload_from_files = {
    "lm": {
        "filename": "lm.pt",
        "var_name_mapping": {"decoder.lm.weight": "table.weight"},
        "ignore_missing": True,
    }
}
"""


class Engine:
    def __init__(self, target, folder):
        self.target, self.folder = target, folder
        self.spec = folder / "spec.yaml"
        self.spec.write_text(SPEC)

    def run(self, only, options, *flags, status=0):
        """The user's options stand both before and after the generated text."""
        source = codegen.load(self.spec, only=only).render(self.target)
        (self.folder / "config.py").write_text(DATA + COMMON + source + options)
        path = {"PYTHONPATH": MINIRETURNN} if self.target == "minireturnn" else {}
        done = subprocess.run(
            [sys.executable, "-m", "returnn", "config.py", *flags],
            cwd=self.folder,
            env=os.environ | path | {"OMP_NUM_THREADS": "1"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stdout[-4000:] + done.stderr[-4000:]
        return done.stdout + done.stderr

    def scores(self, epoch):
        """By loss, on the training data and on the dev data."""
        names = {"EpochData": lambda learningRate=0, error=None, **_: error}
        errors = eval((self.folder / "scores").read_text(), names)[epoch]
        short = {key.replace("train_loss_", ""): x for key, x in errors.items()}
        return {key.replace("dev_loss_", "dev "): x for key, x in short.items()}

    def model(self, only, *files):
        model = build(self.spec, only=only, target="torch").Model().eval()
        model.load_weights([self.folder / "models" / "epoch.001.pt", *files])
        return model.requires_grad_(False)


@pytest.fixture(
    scope="module",
    params=[
        "returnn-torch",
        pytest.param(
            "minireturnn",
            marks=pytest.mark.skipif(
                not MINIRETURNN, reason="NETGEN_MINIRETURNN names no checkout"
            ),
        ),
    ],
)
def engine(request, tmp_path_factory):
    """After one epoch of training."""
    engine = Engine(request.param, tmp_path_factory.mktemp("engine"))
    engine.run("losses", TRAINING + NO_WORKERS + "num_epochs = 1")
    return engine


def dev_sequences():
    for number, x in enumerate(sequences(4)):
        given = {"data": x["data"][None], "data_lens": [len(x["data"])]}
        yield f"seq-{number}", given, x["classes"][None]


def test_each_loss_is_reported_under_its_name(engine):
    scores, model = engine.scores(1), engine.model("losses")
    losses = [
        model.losses(**given, classes=classes, epoch=1, step=0)["ce"]
        for _, given, classes in dev_sequences()
    ]
    mean = sum(loss.total for loss in losses) / sum(loss.count for loss in losses)
    assert scores["dev ce"] == pytest.approx(float(mean), abs=1e-5)
    assert scores["dev ce"] < scores["ce"]
    assert scores["never"] == scores["dev never"] == 0
    assert (scores["epochs"], scores["steps"]) == (1, 4.5)


def test_search_takes_the_language_model_from_a_second_file(engine):
    table = torch.tensor([[0.5, -2.0], [3.0, 0.0]])
    torch.save({"model": {"table.weight": table}}, engine.folder / "lm.pt")
    engine.run("search", FORWARD + WITH_LM, "++lm_scale", "0.7")
    found = ast.literal_eval((engine.folder / "forward.decoder.py").read_text())

    model = engine.model("search", (engine.folder / "lm.pt", {"table": "decoder.lm"}))
    assert len(found) == 4
    for tag, given, _ in dev_sequences():
        ours = model.search(**given, lm_scale=0.7, beam_size=3)
        scores, texts = zip(*found[tag], strict=True)
        np.testing.assert_allclose(scores, ours["decoder_scores"][0], atol=1e-4)
        words = np.array(["no", "yes"])[ours["decoder"][0]]
        assert texts == tuple(map(" ".join, words))


@pytest.mark.each_class
@pytest.mark.slow
def test_outputs_are_written_by_tag_under_autocast_too(engine):
    engine.run(["outputs.short", "outputs.epochs"], FORWARD + AUTOCAST)
    found, model = np.load(engine.folder / "forward.short.npz"), engine.model("outputs")
    for tag, given, _ in dev_sequences():
        assert found[tag].dtype == np.float32
        np.testing.assert_allclose(
            found[tag], model(**given, epoch=1)["short"][0], atol=0.05
        )
        assert np.load(engine.folder / "forward.epochs.npz")[tag] == 1


@pytest.mark.slow
def test_a_resumed_training_counts_on_with_data_workers_and_autocast(engine):
    # RETURNN cannot send a StaticDataset to a worker.
    data = 'train = dev = {"class": "Task12AXDataset", "num_seqs": 40}\n'
    engine.run("losses", TRAINING + data + AUTOCAST + "num_epochs = 2")
    scores = engine.scores(2)
    assert (scores["epochs"], scores["steps"]) == (2, 14.5)
    assert scores["dev ce"] < scores["ce"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "options, message",
    [
        ("lm_scale, load_ignore_missing_vars = 1.0, True", "decoder.lm.weight"),
        (WITH_LM, "the model has the input lm_scale: set it in the config"),
    ],
    ids=["no language model", "no scale"],
)
def test_what_is_missing_is_named(engine, options, message):
    torch.save({"model": {"table.weight": torch.ones(2, 2)}}, engine.folder / "lm.pt")
    assert message in engine.run("search", FORWARD + options, status=1)


@pytest.mark.slow
def test_the_random_seed_decides_the_training(engine, tmp_path):
    def trained(seed):
        folder = tmp_path / str(seed)
        folder.mkdir()
        other = Engine(engine.target, folder)
        other.run(
            "losses", f"{TRAINING}{NO_WORKERS}num_epochs, random_seed = 1, {seed}"
        )
        return other.scores(1)["ce"]

    assert trained(7) == engine.scores(1)["ce"] != trained(8)
