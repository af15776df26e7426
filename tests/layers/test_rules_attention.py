"""What attention and positions refuse, what hashes alike, and what code they bring."""

import pytest

import codegen
from tests.helpers.models import load_text

SPEC = """
params: {window: 3}
dims: {time: dynamic, other: dynamic, feature: 6, slots: 5, heads: 2}
inputs:
  x: {shape: [batch, time, feature]}
  table: {shape: [batch, other, slots, feature]}
network:
  output: {LAYER}
"""
SELF = "class: self_attention, from: x, heads: 2"
CROSS = "class: cross_attention, from: x, heads: 2"
LOOP = (
    "class: rec, axis: time, network: {frame: {class: rec_unstack, from: x}, output: "
)


def load(layer):
    return load_text(SPEC.replace("LAYER", layer))


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        ("class: self_attention, from: x, heads: 4", "4 heads do not divide"),
        ("class: self_attention, from: x, heads: time", "must be a static dim"),
        (f"{SELF}, kv_heads: 3", r"`kv_heads` \(3\) does not divide `heads` \(2\)"),
        (f"{SELF}, axis: feature", "is the feature dim, not a sequence"),
        (f"{SELF}, position: rotary", "but a head has 3"),
        (f"{SELF}, max_distance: 4", "needs `position: clipped`"),
        (f"{SELF}, rotary_base: 4", "needs `position: rotary`"),
        (f"{SELF}, output_projection: false, out_dim: 4", "has the size 6"),
        (f"{SELF}, mask: query - key", "needs a condition"),
        (f"{SELF}, mask: key and query > 0", "needs a condition"),
        (f"{SELF}, mask: key / 2 < query", "with `divide`"),
        (f"{SELF}, mask: key // query < 1", "divide neither by 0 nor by a position"),
        (f"{SELF}, mask: key % 0 < 1", "divide neither by 0 nor by a position"),
        (f"{SELF}, mask: key < 1.5", "a whole number"),
        (f"{SELF}, mask: window < 0", "always false"),
        (f"{SELF}, mask: kye < query", "kye"),
        (LOOP + "{class: self_attention, from: frame, heads: 2}}", "future steps"),
        (f"{CROSS}, memory: table", "has the dim `slots`, which the query"),
        (f"{CROSS}, memory: last(x)", "no sequence axes"),
        (
            "class: positional_embedding, from: table, axis: slots, max_length: 4",
            "at least 5 positions",
        ),
    ],
)
def test_misuse_is_refused(layer, message):
    with pytest.raises(codegen.SpecError, match=message):
        load(layer)


@pytest.mark.parametrize("layer", [SELF, f"{CROSS}, memory: x"])
def test_defaults_written_out_hash_alike(layer):
    defaults = "kv_heads: 2, head_dim: 3, out_dim: feature, key_bias: true, axis: time"
    spelled = f"{layer.replace('heads: 2', 'heads: heads')}, {defaults}"
    assert load(spelled).hash == load(layer).hash


def test_a_mask_hashes_by_its_values():
    masks = ("key < query + window", "key < query + 3", "key < query + 4")
    named, inlined, other = (load(f"{SELF}, mask: {mask}").hash for mask in masks)
    assert named == inlined != other
    assert load(f"{SELF}, mask: window > 0").hash == load(SELF).hash


def test_a_model_carries_only_the_attention_that_it_uses():
    source = load(f"{SELF}, position: relative").render()
    assert "class RelativeSelfAttention" in source
    for unused in ("Rotary", "Clipped", "Cross", "def masked", "def step", "Dropout"):
        assert unused not in source
