"""The Conformer and Transformer goldens: their size, their dim names, and padding."""

import difflib
import re

import numpy as np
import pytest
import tensorflow as tf

import codegen
from codegen.ir.dim_listing import list_dims
from tests.helpers.models import build, in_mode, load_text, pad_batch, randomize_weights
from tests.helpers.paths import GOLDEN

CONFORMER = GOLDEN / "conformer.yaml"
SHRUNK = {"num_layers": 1, "mel": 6, "channels": 2, "model": 8, "heads": 2, "vocab": 5}
ARITHMETIC = {
    *("add", "sub", "subtract", "mul", "multiply", "div", "divide", "truediv"),
    *(
        "floordiv",
        "ceildiv",
        "floor",
        "ceil",
        "plus",
        "minus",
        "times",
        "left",
        "right",
    ),
}


def dims_of(network):
    return {dim.path: dim.identifier for dim in list_dims(network._graph)}


def test_depth_changes_at_most_three_lines():
    old, new = (codegen.load(CONFORMER, {"num_layers": n}).render() for n in (12, 18))
    signs = [line[0] for line in difflib.ndiff(old.splitlines(), new.splitlines())]
    assert 1 <= signs.count("+") == signs.count("-") <= 3


@pytest.mark.parametrize(
    "old, new",
    [
        ("num_layers: 12", "num_layers: 13"),
        (
            "from: subsample, repeat: num_layers}",
            "from: added, repeat: num_layers}\n  added: {class: conformer_block, from: subsample}",
        ),
        (
            "from: encoder, out_dim: vocab + 1}",
            "from: added, out_dim: vocab + 1}\n  added: {class: conformer_block, from: encoder}",
        ),
        (
            "ff1: {class: feed_forward, from: x}",
            "ff1: {class: feed_forward, from: added}\n      added: {class: convolution, from: x}",
        ),
    ],
    ids=["deeper", "before", "after", "inside"],
)
def test_adding_a_block_renames_no_dim(old, new):
    edited = load_text(CONFORMER.read_text(encoding="utf-8").replace(old, new))
    assert dims_of(codegen.load(CONFORMER)).items() < dims_of(edited).items()


@pytest.mark.parametrize("name", ["conformer", "transformer_encoder"])
def test_dim_names_hold_no_counter_and_no_arithmetic(name):
    spec = GOLDEN / f"{name}.yaml"
    dims = dims_of(codegen.load(spec))
    written = set(re.findall(r"\w+", spec.read_text(encoding="utf-8")))
    assert dims["encoder.0.self_att.qkv"] == "encoder_0_self_att_qkv_dim"
    for path, identifier in dims.items():
        assert re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", identifier)
        assert ARITHMETIC.isdisjoint(identifier.split("_"))
        for part in re.sub(r"^encoder\.\d+\.", "", path).split("."):
            assert part.isalpha() or (part in written and not part.isdecimal()), path


@pytest.mark.parametrize("mode", ["eager", "xla"])
def test_each_sequence_of_a_nan_padded_batch_equals_itself_alone(mode):
    model = build(CONFORMER, SHRUNK, xla=mode == "xla").Model()
    weights = model.parameters()
    randomize_weights({p: w for p, w in weights.items() if not p.endswith("variance")})
    rng, lens = np.random.default_rng(0), np.array([13, 0, 6, 1], np.int32)
    rows = [rng.normal(size=(n, SHRUNK["mel"])).astype(np.float32) for n in lens]

    def call(data, data_lens):
        return model(data=data, data_lens=data_lens)

    signature = [tf.TensorSpec([None, None, 6]), tf.TensorSpec([None], tf.int32)]
    batch = in_mode(mode, call, signature, autograph=False)(
        pad_batch(rows, (15, 6)), lens
    )
    assert batch["log_probs_lens"].numpy().tolist() == [4, 0, 2, 1]
    alone = [call(row[None], [len(row)])["log_probs"].numpy()[0] for row in rows]
    expected = pad_batch(alone, batch["log_probs"].shape[1:], 0)
    np.testing.assert_allclose(batch["log_probs"], expected, atol=1e-4, equal_nan=False)
