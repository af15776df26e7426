"""`--xla`: other forms of `ctc` and `search`, with the same results and hash."""

import runpy

import numpy as np
import tensorflow as tf

from tests.helpers.command_line import netgen, output_of, write_spec

SPEC = """\
dims: {time: dynamic, label_time: dynamic, model: 4, vocab: 3}
inputs:
  data: {shape: [batch, time, model]}
  labels: {shape: [batch, label_time], sparse: vocab}
network:
  frames: {class: linear, from: data, out_dim: vocab + 1}
  output:
    class: rec
    axis: label_time
    network:
      embed: {class: embedding, from: prev:output, out_dim: model}
      history: {class: self_attention, from: embed + last(data), heads: 2, causal: true}
      scores: {class: linear, from: history, out_dim: vocab, activation: log_softmax}
      output: {class: choice, from: scores, target: labels, end_label: 0, max_steps: length(data)}
losses:
  ctc: {class: ctc, from: frames, target: labels}
"""
BATCH = {
    "data": np.random.default_rng(0).normal(size=[2, 5, 4]).astype("float32"),
    "data_lens": np.int32([5, 2]),
    "labels": np.int32([[1, 1, 2], [1, 1, 0]]),  # the second has too few frames
    "labels_lens": np.int32([3, 2]),
}


def results(model, batch):
    with tf.GradientTape() as tape:
        loss = model.losses(**batch)["ctc"]
    gradient = tape.gradient(loss.total, model.parameters()["frames.weight"])
    found = model.search(**batch, beam_size=3)
    return found | {"total": loss.total, "count": loss.count, "gradient": gradient}


def test_ctc_and_search_compile_and_keep_their_results_and_hash(tmp_path):
    spec = write_spec(tmp_path, SPEC)
    output_of("render", spec, "-o", tmp_path / "plain.py")
    output_of("render", spec, "--xla", "-o", tmp_path / "xla.py")
    plain, xla = (runpy.run_path(str(tmp_path / n)) for n in ("plain.py", "xla.py"))
    assert xla["MODEL_HASH"] == plain["MODEL_HASH"]

    expected = results(plain["Model"](), BATCH)
    compiled = tf.function(results, jit_compile=True, autograph=False)
    found = compiled(xla["Model"](), BATCH)
    for name, x in expected.items():
        np.testing.assert_allclose(found[name], x, 1e-4, 1e-4, err_msg=name)


def test_check_takes_the_flag_and_repeats_it_in_its_advice(tmp_path):
    spec = write_spec(tmp_path, SPEC)
    missing = netgen("check", spec, "--xla")
    assert missing.returncode == 1 and missing.stderr.endswith(b" --xla\n")
    output_of("render", spec, "--xla", "-o", spec.with_suffix(".py"))
    assert output_of("check", spec, "--xla") == b""
    assert netgen("check", spec).returncode == 1
