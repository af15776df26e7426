"""`--precision bfloat16` in TensorFlow."""

import numpy as np
import pytest
import tensorflow as tf

from codegen.commands.main import main
from tests.helpers.models import load_text

SPEC = """
include: netgen:conformer
dims: {time: dynamic, label_time: dynamic}
inputs:
  x: {shape: [batch, time, 4]}
  labels: {shape: [batch, label_time], sparse: 3}
network:
  conv: {class: conv, from: x, out_dim: 8, size: 3, stride: 2}
  block: {class: conformer_block, from: conv, heads: 2, kernel_size: 3}
  lstm: {class: lstm, from: block, out_dim: 8}
  output: {class: linear, from: lstm, out_dim: 4}
losses:
  ctc: {class: ctc, from: output, target: labels}
"""
X = np.random.default_rng(0).normal(size=[2, 20, 4])
BATCH = {"x": X, "x_lens": [20, 12], "labels": [[1], [2]], "labels_lens": [1, 1]}


def trained_once(precision):
    """The hash, the loss and all gradients."""
    module = {"__name__": "generated"}
    exec(load_text(SPEC).render(precision=precision), module)
    model = module["Model"]()
    with tf.GradientTape() as tape:
        loss = model.losses(**BATCH, training=True)["ctc"].total
    gradients = tape.gradient(loss, model.trainable_variables)
    assert {x.dtype for x in (loss, *gradients, *model.trainable_variables)} == {
        tf.float32
    }
    return (
        module["MODEL_HASH"],
        float(loss),
        np.concatenate([*map(np.ravel, gradients)]),
    )


def test_only_the_rounding_differs():
    full, half = trained_once("float32"), trained_once("bfloat16")
    assert half[0] == full[0] and 0 < abs(half[1] - full[1]) < 0.02 * full[1]
    assert np.linalg.norm(half[2] - full[2]) < 0.1 * np.linalg.norm(full[2])


def test_the_flag(tmp_path, capfd):
    (spec := tmp_path / "spec.yaml").write_text(SPEC)
    command = ["render", str(spec), "--precision", "bfloat16"]
    assert main(command) == 0 and "--precision bfloat16" in capfd.readouterr().out
    assert main([*command, "--target", "torch"]) == 2
    assert "torch.autocast" in capfd.readouterr().err
    with pytest.raises(ValueError, match="float32 or bfloat16, not 'half'"):
        load_text(SPEC).render(precision="half")
