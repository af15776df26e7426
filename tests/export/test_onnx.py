"""The call as an ONNX file, in ONNX Runtime at sizes that the export has not tried."""

from pathlib import Path

import numpy as np
import pytest
import torch

from codegen.commands.main import main
from tests.conformance.batches import Batches
from tests.conformance.entry import all_entries
from tests.helpers.paths import ROOT

onnxruntime = pytest.importorskip("onnxruntime")

ENTRIES = {entry.name: entry for entry in all_entries() if entry.in_torch}
SPEC = """\
dims: {time: dynamic, label_time: dynamic, hidden: 4, vocab: 5}
inputs:
  data: {shape: [batch, time, hidden]}
  labels: {shape: [batch, label_time], sparse: vocab}
network:
  lstm: {class: lstm, from: "pool(data, mode=max, size=2)", out_dim: hidden, direction: -1}
  gru: {class: gru, from: lstm, out_dim: hidden}
  encoder: {class: self_attention, from: gru, heads: 2, position: relative}
  decoder:
    class: rec
    axis: label_time
    network:
      embed: {class: embedding, from: rec_unstack(labels), out_dim: hidden}
      output: {class: cross_attention, from: embed + prev:output, memory: encoder, heads: 1}
outputs:
  best: argmax(encoder)
  decoder: decoder
"""
HEAD = "dims: {time: dynamic}\ninputs: {x: {shape: [batch, time, 2]}}\nnetwork:\n"


def assert_same(session, model, batch):
    names = [x.name for x in session.get_outputs()]
    given = {x.name: batch[x.name] for x in session.get_inputs()}
    found = dict(zip(names, map(torch.tensor, session.run(names, given)), strict=True))
    expected = model(**batch)
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-3, equal_nan=True)


@pytest.mark.slow
@pytest.mark.each_class
def test_recurrent_layers_attention_and_a_loop_at_any_size(export):
    import onnx

    model = export(SPEC, "-o", "model.onnx")
    session = onnxruntime.InferenceSession("model.onnx")
    assert {x.name: (x.type, x.shape) for x in session.get_inputs()} == {
        "data": ("tensor(float)", ["batch", "time", 4]),
        "data_lens": ("tensor(int32)", ["batch"]),
        "labels": ("tensor(int32)", ["batch", "label_time"]),
        "labels_lens": ("tensor(int32)", ["batch"]),
    }
    rng = np.random.default_rng(1)
    for lens, counts in ([60, 7, 0, 33], [9, 0, 2, 4]), ([1], [1]), ([3], [40]):
        batch = {
            "data": rng.normal(size=[len(lens), max(lens), 4]).astype("float32"),
            "data_lens": np.int32(lens),
            "labels": rng.integers(5, size=[len(lens), max(counts)], dtype="int32"),
            "labels_lens": np.int32(counts),
        }
        assert_same(session, model, batch)

    onnx.checker.check_model("model.onnx", full_check=True)
    assert {"LSTM", "GRU", "Loop"} <= {
        n.op_type for n in onnx.load("model.onnx").graph.node
    }
    assert str(ROOT).encode() not in Path("model.onnx").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(ENTRIES.keys() - {"ctc_prefix_score"}))
def test_each_class(export, name):
    model, batches = export(ENTRIES[name].spec, "-o", "m.onnx"), Batches(ENTRIES[name])
    session = onnxruntime.InferenceSession("m.onnx")
    assert_same(session, model, batches.arguments(batches.rows, 2))


@pytest.mark.slow
@pytest.mark.parametrize(
    "body, reason",
    [
        ("torch.from_numpy(x.numpy() + 1)", "numpy"),
        (
            "x + torch.compiler.is_exporting()",
            "is off by",
        ),
        ("x * 2 if x.shape[1] > 900 else x", "only up to a size of 900"),
    ],
    ids=["no trace", "other results", "an if on a size"],
)
def test_what_cannot_be_exported_is_an_error_at_its_line(
    export, tmp_path, monkeypatch, capfd, body, reason
):
    name = f"own_{len(body)}"
    (tmp_path / f"{name}.py").write_text(
        f"import torch\ndef f(x):\n    return {body}\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    text = HEAD + "  a: {class: linear, from: x, out_dim: 2}\n"
    text += (
        f'  b: {{class: python, from: a, function: "{name}:f"}}\n  output: relu(b)\n'
    )
    Path("model.onnx").write_text("old")
    export(text, "-o", "model.onnx", status=2)
    message = capfd.readouterr().err
    assert message.startswith("model.yaml:5:") and "`b` cannot be exported" in message
    assert reason in message and len(message.splitlines()) < 8
    assert Path("model.onnx").read_text() == "old"


@pytest.mark.slow
def test_weights_that_look_wrong_earn_a_warning(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    Path("model.yaml").write_text(HEAD + "  output: {class: prelu, from: x}")
    np.savez("w.npz", **{"output.weight": [np.nan, 1], "norm.scale": [1.0]})
    assert main(["export", "model.yaml", "--weights", "w.npz", "-o", "m.onnx"]) == 0
    message = capfd.readouterr().err
    assert "`norm`, which the spec lacks" in message and "hold NaN" in message


@pytest.mark.slow
def test_a_conformer_from_audio(export):
    spec = (ROOT / "examples" / "conformer_ctc.yaml").read_text()
    spec = spec.replace("num_layers: 12", "num_layers: 1").replace("512", "16")
    model = export(spec, "-o", "model.onnx")
    audio = np.random.default_rng(0).normal(size=[2, 20000]).astype("float32")
    batch = {"audio": audio, "audio_lens": np.int32([20000, 3210])}
    assert_same(onnxruntime.InferenceSession("model.onnx"), model, batch)


def test_an_output_cannot_be_called_like_an_input(export, capfd):
    export(HEAD + "  y: relu(x)\noutputs:\n  x: y\n", "-o", "model.onnx", status=2)
    assert "model.yaml:6:" in capfd.readouterr().err


@pytest.mark.parametrize(
    "flags, message",
    [
        ("-o m.onnx", "name their file with --weights"),
        ("-o m.onnx --weights absent.npz", "cannot read absent.npz"),
        ("-o m.onnx --weights empty.npz", "output.bias is missing"),
        ("-o m.onnx --weights empty.npz --move a=b", "it has nothing under a"),
        ("-o empty.npz --weights empty.npz", "is the weights file"),
        ("-o m.onnx --only losses", "holds only `outputs`, and not `losses`"),
        ("-o m --format rasr", "needs a loop with a `choice`"),
        ("-o absent/m.onnx", "there is no folder absent"),
        ("-o . --format savedmodel", "is no part of an export"),
        ("-o model.yaml --format savedmodel", "is the spec file"),
        ("-o -", "cannot go to standard output"),
    ],
)
def test_mistakes_on_the_command_line(tmp_path, monkeypatch, capfd, flags, message):
    monkeypatch.chdir(tmp_path)
    Path("model.yaml").write_text(
        HEAD + "  output: {class: linear, from: x, out_dim: 2}"
    )
    np.savez("empty.npz")
    assert main(["export", "model.yaml", *flags.split()]) == 2
    assert message in capfd.readouterr().err
    assert len(list(tmp_path.iterdir())) == 2
