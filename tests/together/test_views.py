"""`diff`, `summary`, `graph` and the schema on fine-tuning and other later options."""

import pytest
import yaml
from jsonschema import Draft7Validator

from codegen.views.diff import ModelDiff
from codegen.views.dot import to_dot
from codegen.views.picture import Picture
from codegen.views.schema import spec_schema
from codegen.views.summary import Summary
from tests.helpers.models import load_text

VALIDATOR = Draft7Validator(spec_schema())
SPEC = """
include: netgen:transformer
dims: {time: dynamic}
inputs: {x: {shape: [batch, time, 8]}, n: {shape: [batch], dtype: int32}}
network:
  output: {from: x, %s}
"""
BLOCKS = "class: transformer_encoder_layer, heads: 2, repeat: 3"
ATTENTION = "class: self_attention, heads: 2"
OWN = "class: python_module, module: 'torch.nn:Tanh'"


def spec(*options):
    return SPEC % ", ".join(options)


def changes(old, new):
    return ModelDiff(load_text(old), load_text(new)).as_text().split("\n\n")[0]


@pytest.mark.parametrize(
    "layer, option, expected",
    [
        (BLOCKS, "layer_drop: 0.1", "layer_drop: none → 0.1"),
        (BLOCKS, "freeze: 0..1", "freeze: none → 0..1"),
        (BLOCKS, "weight_noise: 0.1", "weight_noise: none → 0.1"),
        (BLOCKS, "lora: {rank: 2}", "lora: none → {rank: 2, alpha: 2.0, paths: *}"),
        (ATTENTION, "mask: key < n + 1", "mask: default → key < (n + 1)"),
        (ATTENTION, "qk_norm: rms_norm", "qk_norm: none → rms_norm"),
        (OWN, "kwargs: {a: 1}", "kwargs: default → {a: 1}"),
        (OWN, "kwargs: {b: [2], a: x}", "kwargs: default → {a: x, b: [2]}"),
    ],
)
def test_an_option_is_one_line_of_the_diff(layer, option, expected):
    VALIDATOR.validate(yaml.safe_load(spec(layer, option)))
    assert changes(spec(layer), spec(layer, option)) == f"~ output\n    {expected}"


def test_a_mask_that_reads_another_tensor():
    old, new = (spec(ATTENTION, f"mask: key < {x}") for x in ("n", "length(x)"))
    assert changes(old, new) == "~ output\n    mask: key < n → key < length(x)"


def test_the_diff_names_other_initializers():
    old, new = spec(BLOCKS), spec(BLOCKS) + "initializers: torch"
    assert changes(old, new) == "~ initializers: netgen → torch"
    table = ModelDiff(load_text(old), load_text(new)).as_markdown()
    assert "| `initializers` | `netgen` | `torch` |" in table


def test_the_summary_notes_what_acts_in_training():
    network = load_text(spec(BLOCKS, "layer_drop: 0.1", "recompute: true"))
    (row,) = Summary(network._graph).as_json()["network"]
    assert (row["instances"], row["notes"]) == (3, ["layer_drop 0.1", "recompute"])


def test_layer_drop_adds_no_arrows():
    plain, dropped = (load_text(spec(BLOCKS, f"layer_drop: {x}")) for x in (0, 0.1))
    assert to_dot(Picture(plain._graph)) == to_dot(Picture(dropped._graph))
