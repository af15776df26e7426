"""`DistributedDataParallel` on two processes equals one process."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.helpers.models import load_text

SCRIPT = Path(__file__).with_name("distributed_steps.py")
SPEC = """
    dims: {time: dynamic, label_time: dynamic, model: 4, vocab: 3}
    inputs:
      x: {shape: [batch, time, model]}
      labels: {shape: [batch, label_time], sparse: vocab}
      chosen: {shape: [batch], dtype: bool}
    network:
      encoder: {class: lstm, from: x, out_dim: model}
      extra:
        class: if
        cond: chosen
        default: encoder
        then: {output: {class: gru, from: encoder, out_dim: model}}
      frames: {class: linear, from: extra, out_dim: vocab + 1}
      decoder:
        class: rec
        axis: label_time
        network:
          embed: {class: embedding, from: prev:output, out_dim: model}
          context: {class: cross_attention, from: embed + prev:context, memory: extra, heads: 2}
          logits: {class: linear, from: context, out_dim: vocab, weights_of: embed}
          output: {class: choice, from: log_softmax(logits), target: labels}
    outputs: [frames]
    losses:
      ctc: {class: ctc, from: frames, target: labels}
      ce: {class: cross_entropy, from: decoder.logits, target: labels}
"""


def test_two_processes_train_as_one(tmp_path):
    pytest.importorskip("torch")
    (tmp_path / "model.py").write_text(load_text(SPEC).render("torch"), "utf-8")
    rng = np.random.default_rng(0)
    np.savez(
        tmp_path / "batch.npz",
        x=rng.normal(size=[4, 6, 4]),
        x_lens=[6, 3, 5, 4],
        labels=rng.integers(3, size=[4, 2]),
        labels_lens=[2, 1, 2, 0],
        chosen=[True, False, True, False],  # so the second process has no such row
    )
    processes = [
        subprocess.Popen([sys.executable, SCRIPT, tmp_path, str(rank), str(world)])
        for rank, world in [(0, 1), (0, 2), (1, 2)]
    ]
    assert [process.wait(200) for process in processes] == [0, 0, 0]
    alone = np.load(tmp_path / "0 of 1.npz")
    assert alone["extra.then.output.bias"].any()
    for rank in 0, 1:
        for path, weight in np.load(tmp_path / f"{rank} of 2.npz").items():
            np.testing.assert_allclose(weight, alone[path], atol=1e-5, err_msg=path)
