"""`netgen convert` between .npz, .pt and .safetensors files."""

import itertools
import os
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from codegen.commands.main import main
from tests.helpers.models import build

# Square matrices, whose layout no shape gives away.
SPEC = """\
dims: {time: dynamic}
inputs: {x: {shape: [batch, time, 3]}}
network:
  conv: {class: conv, from: x, size: 3, padding: same, out_dim: 3}
  norm: {class: batch_norm, from: conv}
  forward: {class: linear, from: norm, out_dim: 3}
  again: {class: linear, from: forward, out_dim: 3, weights_of: forward}
  head: {class: gru, from: again, out_dim: 3}
outputs: [head]
losses: {size: {class: loss, from: again ** 2}}
"""


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.yaml").write_text(SPEC)
    model = build(SPEC, target="torch").Model()
    for x in model.state_dict().values():
        x.uniform_()
    model.save_weights("w.npz")
    return model


def convert(*arguments):
    return main(["convert", "model.yaml", *arguments])


def assert_same_weights(one, other):
    np.testing.assert_equal(dict(np.load(one)), dict(np.load(other)))


def test_both_of_pytorchs_formats_hold_the_state_dict(model):
    assert convert("w.npz", "w.pt") == convert("w.npz", "w.safetensors") == 0
    for state in torch.load("w.pt")["model"], load_file("w.safetensors"):
        torch.testing.assert_close(state, dict(model.state_dict()), rtol=0, atol=0)


@pytest.mark.parametrize("way", list(itertools.permutations(["a.pt", "b.safetensors"])))
def test_weights_come_back_unchanged(model, way):
    for source, destination in itertools.pairwise(["w.npz", *way, "back.npz"]):
        assert convert(source, destination) == 0
    assert_same_weights("back.npz", "w.npz")


@pytest.mark.parametrize("name", ["bare.pt", "bare.pth", "pytorch_model.bin"])
def test_a_bare_state_dict_under_any_name(model, name):
    torch.save(model.state_dict(), name)
    assert convert(name, "back.npz") == 0
    assert_same_weights("back.npz", "w.npz")


def test_bfloat16_becomes_float32(model):
    torch.save(model.bfloat16().state_dict(), "short.pt")
    model.save_weights("w.npz")
    assert convert("short.pt", "back.npz") == 0
    assert_same_weights("back.npz", "w.npz")


def test_a_trainings_checkpoint_needs_its_part(model, capfd):
    torch.save(build(SPEC, only="losses", target="torch").Model().state_dict(), "t.pt")
    assert convert("t.pt", "t.npz") == 2
    assert "head.weight is missing" in capfd.readouterr().err
    assert convert("t.pt", "t.npz", "--only", "losses") == 0
    assert "forward.weight" in np.load("t.npz")


class Code:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def test_what_is_no_file_of_weights_is_named_and_no_code_runs(model, capfd):
    state = model.state_dict()
    torch.save({"model": state, "note": Code()}, "code.pt")
    torch.save({"optimizer": {"state": {}}}, "optimizer.pt")
    torch.save(state | {"conv.bias": torch.ones(4)}, "misshapen.pt")
    torch.save(state | {"forward.bias": torch.ones(3)}, "stray.pt")
    Path("cut.pt").write_bytes(Path("misshapen.pt").read_bytes()[:-40])
    Path("cut.safetensors").write_bytes(b"\x20" + bytes(7) + b'{"conv.bias"')
    for name, message in {
        "code.pt": "or holds more than tensors",
        "optimizer.pt": "it is no state_dict",
        "misshapen.pt": "conv.bias has shape (4,), not (3,)",
        "stray.pt": "the key forward.bias is not in the model",
        "cut.pt": "it is cut short",
        "cut.safetensors": "it is no whole .safetensors file",
        "absent.pt": "cannot read absent.pt: No such file",
    }.items():
        assert convert(name, "out.npz") == 2
        assert message in capfd.readouterr().err
    assert not Path("ran").exists() and not Path("out.npz").exists()
