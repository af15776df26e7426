"""A step on two replicas equals that step on one device."""

import contextlib
import json
import os
import socket
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers.models import build, load_text
from tests.targets.tensorflow.training import distributed_step
from tests.targets.tensorflow.training.tiny_goldens import weights_of

pytestmark = pytest.mark.slow  # each starts TensorFlow anew

SPEC = """
dims: {time: dynamic, label_time: dynamic, feature: 3, hidden: 4, vocab: 5}
inputs:
  data: {shape: [batch, time, feature]}
  labels: {shape: [batch, label_time], sparse: vocab}
network:
  encoder: {class: lstm, from: data, out_dim: hidden}
  frames: {class: linear, from: encoder, out_dim: vocab + 1}
  decoder:
    class: rec
    axis: label_time
    network:
      embed: {class: embedding, from: prev:output, out_dim: hidden}
      context: {class: cross_attention, from: embed + prev:context, memory: encoder, heads: 2}
      logits: {class: linear, from: context, out_dim: vocab}
      output: {class: choice, from: log_softmax(logits), target: labels}
outputs:
  mask: dropout(0 * data + 1, rate=0.5)
losses:
  ce: {class: cross_entropy, from: decoder.logits, target: labels}
  ctc: {class: ctc, from: frames, target: labels, scale: 0.5}
  l2: {class: weight_decay, scale: 0.01}
"""
# The replicas take every other row: as many frames each, but not as many labels.
BATCH = {
    "data": np.random.default_rng(0).normal(size=[4, 9, 3]).astype("float32"),
    "data_lens": np.int32([9, 9, 5, 5]),
    "labels": np.int32([[1, 2, 3, 4], [4, 0, 0, 0], [2, 2, 1, 0], [0, 0, 0, 0]]),
    "labels_lens": np.int32([4, 1, 3, 0]),
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "generated.py").write_text(load_text(SPEC).render())
    np.savez(tmp_path / "batch.npz", **BATCH)
    return tmp_path


def run_together(folder, kind, environments):
    """Runs the step in one process for each environment, which its key names."""
    with contextlib.ExitStack() as stack:
        processes = {}
        for name, environment in environments.items():
            processes[name] = subprocess.Popen(
                [sys.executable, distributed_step.__file__, kind, name],
                cwd=folder,
                env=os.environ | environment,
                stderr=stack.enter_context(open(folder / f"{name}.log", "w")),
            )
            stack.callback(processes[name].wait)
            stack.callback(processes[name].kill)  # else it waits for a failed partner
        for name, process in processes.items():
            assert process.wait(300) == 0, (folder / f"{name}.log").read_text()


def check(folder, name):
    model = build(SPEC).Model()
    before = weights_of(model)
    distributed_step.train_step(model, tf.keras.optimizers.SGD(0.5), BATCH)
    found = np.load(folder / f"{name}_weights.npz")
    for path, expected in weights_of(model).items():
        np.testing.assert_allclose(found[path], expected, atol=1e-5, err_msg=path)
    assert np.abs(found["encoder.weight"] - before["encoder.weight"]).max() > 1e-2

    masks = np.load(folder / f"{name}_masks.npy").reshape(4, -1)  # 2 calls, 2 replicas
    assert len(np.unique(masks, axis=0)) == 4


def free_addresses(count):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket()) for _ in range(count)]
        for listener in sockets:
            listener.bind(("127.0.0.1", 0))
        return ["{}:{}".format(*listener.getsockname()) for listener in sockets]


def test_two_devices(folder):
    run_together(folder, "devices", {"only": {}})
    check(folder, "only")


def test_two_workers(folder):
    cluster = {"worker": free_addresses(2)}
    environments = {
        f"worker{index}": {
            "TF_CONFIG": json.dumps(
                {"cluster": cluster, "task": {"type": "worker", "index": index}}
            ),
            "no_grpc_proxy": "127.0.0.1",  # gRPC would follow `http_proxy`
        }
        for index in range(2)
    }
    run_together(folder, "workers", environments)
    for name in environments:
        check(folder, name)
