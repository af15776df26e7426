"""`netgen convert --map`, with a map of one's own."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from codegen.commands.main import main
from codegen.diagnostics import SpecError
from codegen.running.errors import RunError
from codegen.weights.map_files import read_map
from codegen.weights.mapping import Incoming, Tensor, outgoing
from tests.helpers.models import build

SPEC = """
dims: {time: dynamic}
inputs: {x: {shape: [batch, time, 4]}}
network:
  conv: {class: conv, from: x, out_dim: 4, size: 3, padding: same}
  att: {class: self_attention, from: conv, heads: 2, repeat: 2}
  output: {class: lstm, from: att, out_dim: 3}
"""
MAP = """
weights:
  conv.parametrizations.weight:
    map: {original1: {to: conv.weight, transpose: true, scale: original0}}
  conv: {to: conv, map: netgen:conv1d}
  att<n>: {to: att.<n>, map: netgen:multihead_attention}
  lstm: {to: output, map: netgen:lstm}
"""


class Theirs(torch.nn.Module):
    def __init__(self):
        super().__init__()
        conv = torch.nn.Conv1d(4, 4, 3, padding=1)
        self.conv = torch.nn.utils.parametrizations.weight_norm(conv)
        self.att0, self.att1 = (torch.nn.MultiheadAttention(4, 2) for _ in range(2))
        self.lstm = torch.nn.LSTM(4, 3)
        for weight in self.requires_grad_(False).parameters():
            weight.normal_()

    def forward(self, x):
        x = self.conv(x.T).T
        for att in self.att0, self.att1:
            x, _ = att(x, x, x)
        return self.lstm(x)[0]


@pytest.fixture
def peer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "spec.yaml").write_text(SPEC)
    (tmp_path / "map.yaml").write_text(MAP)
    torch.manual_seed(0)
    torch.save((theirs := Theirs()).state_dict(), "theirs.pt")
    return theirs


def convert(*arguments):
    return main(["convert", "spec.yaml", *arguments, "--map", "map.yaml"])


def test_there_and_back(peer):
    assert convert("theirs.pt", "ours.npz") == convert("ours.npz", "home.pt") == 0
    model, again, x = build(SPEC).Model(), Theirs(), torch.randn([5, 4])
    model.load_weights("ours.npz")
    found = model(x=x[None].numpy(), x_lens=[5])["output"][0]
    np.testing.assert_allclose(found, peer(x), atol=1e-4)
    again.load_state_dict(torch.load("home.pt"))
    np.testing.assert_allclose(again(x), peer(x), atol=1e-4)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("netgen:lstm", "lstm", "did you mean `netgen:lstm`"),
        (
            "att.<n>",
            "att.<m>",
            "map.yaml:6:3: error: `att<n>.in_proj_weight` has no wildcard `<m>`",
        ),
        ("att.<n>", "att.0", "both give att.0"),
        ("  lstm:", "  rnn:", "lstm.weight_ih_l0 is left over"),
        ("weights:", "weights:\n  a: {to: b, plus: a}", "names that tensor itself"),
        ("to: output", "into: output", "into"),
        ("weights:", "weights:\n  conv.bias: {to: output.bias}", "has the shape [4]"),
        ("weights:", "weights:\n  conv.bias: null", "conv.bias is missing"),
        ("weights:", "weights:\n  a: {to: b, transpose: [0, 0]}", "each axis once"),
        (
            "weights:",
            "maps: {a: {b: {map: a}}}\nweights:\n  c: {map: a}",
            "uses itself",
        ),
    ],
)
def test_a_wrong_map_is_explained(old, new, words, peer, tmp_path, capfd):
    (tmp_path / "map.yaml").write_text(MAP.replace(old, new))
    assert convert("theirs.pt", "ours.npz") == 2
    assert words in capfd.readouterr().err and not (tmp_path / "ours.npz").exists()


NAMES = st.sampled_from(["a", "b", "<n>", "a<n>", "netgen:linear", "null", "1", "true"])
VALUES = NAMES | st.lists(NAMES | st.just("0"), max_size=2).map(", ".join).map(
    "[{}]".format
)
KEYS = st.sampled_from("to map transpose scale scale_axis plus copy_of".split())


def flow(entries):
    return "{" + ", ".join(f"{key}: {x}" for key, x in entries.items()) + "}"


RULES = VALUES | st.dictionaries(KEYS, VALUES, max_size=4).map(flow)


@given(
    rules=st.dictionaries(NAMES, RULES, max_size=2),
    shape=st.sampled_from([(), (1,), (2, 2)]),
)
def test_any_map_works_or_is_refused(rules, shape, tmp_path_factory):
    file = tmp_path_factory.getbasetemp() / "any_map.yaml"
    file.write_text(f"weights: {flow(rules)}")
    x = np.ones(shape, "float32")
    tensors, shapes = dict.fromkeys("ab", Tensor(shape, x.copy)), dict.fromkeys(
        "ab", shape
    )
    try:
        rules = read_map(str(file))
        weights = dict(Incoming(rules, tensors, shapes, "theirs"))
        assert {key: x.shape for key, x in weights.items()} == shapes
        assert outgoing(rules, weights)
    except (SpecError, RunError) as error:
        assert str(error)
