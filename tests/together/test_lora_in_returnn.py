"""Adapters on a loaded base, trained on `--only losses` in RETURNN, and then merged."""

import numpy as np
import pytest
import torch

from codegen.commands.main import main
from tests.helpers.models import build
from tests.targets.engines.test_runs import NO_WORKERS, TRAINING, Engine, sequences

SPEC = """
include: netgen:conformer
dims: {time: dynamic, symbols: 9, hidden: 8, labels: 2}
inputs:
  data: {shape: [batch, time, symbols]}
  classes: {shape: [batch, time], sparse: labels}
network:
  start: {class: lstm, from: data, out_dim: hidden%s}
  encoder: {class: conformer_block, from: start, heads: 2, kernel_size: 3, repeat: 2%s}
  logits: {class: linear, from: encoder, out_dim: labels}
  extra: {class: linear, from: encoder, out_dim: 3}
outputs: [logits, extra]
losses:
  ce: {class: cross_entropy, from: logits, target: classes}
"""
BASE = SPEC % ("", "")
TUNED = SPEC % (
    ", lora: {rank: 2}",
    ", lora: {rank: 2, alpha: 6, paths: [att.query, conv]}, recompute: true, layer_drop: 0.2",
)
PRELOAD = """
num_epochs = 2
preload_from_files = {
    "base": {"filename": "base.pt", "init_for_train": True, "ignore_missing": True}
}
"""


@pytest.mark.slow
def test_only_adapters_train_and_merge_into_the_base(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    base = build(BASE, target="torch").Model(seed=3)
    torch.save({"model": base.state_dict()}, "base.pt")
    engine = Engine("returnn-torch", tmp_path)
    engine.spec.write_text(TUNED)
    engine.run("losses", TRAINING + NO_WORKERS + PRELOAD)

    before, after = base.state_dict(), torch.load("models/epoch.002.pt")["model"]
    for key, x in after.items():
        if "lora_" in key:
            assert x.any(), key
        else:
            assert torch.equal(x, before[key]) != key.startswith("logits"), key

    files = ["models/epoch.002.pt", "merged.npz"]
    assert main(["convert", "spec.yaml", *files, "--only=losses", "--merge-lora"]) == 0
    merged = build(BASE, only="losses", target="torch").Model().eval()
    merged.load_weights("merged.npz")
    rows = [{k: x[None] for k, x in row.items()} for row in sequences(4)]
    with torch.no_grad():
        losses = [
            merged.losses(**x, data_lens=[x["data"].shape[1]])["ce"] for x in rows
        ]
    mean = sum(x.total for x in losses) / sum(x.count for x in losses)
    np.testing.assert_allclose(mean, engine.scores(2)["dev ce"], rtol=1e-4)
