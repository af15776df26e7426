"""`netgen summary`."""

import json
import math

import pytest

from codegen.views.summary import Summary
from tests.helpers.models import build, load_text
from tests.helpers.paths import GOLDEN

SHARING = """
    dims: {time: dynamic, vocab: 11, width: 4}
    inputs: {tokens: {shape: [batch, time], sparse: vocab}}
    modules:
      block:
        inputs: [x]
        network:
          ff: {class: linear, from: x, out_dim: 6, activation: relu}
          output: {class: batch_norm, from: ff}
    network:
      embed: {class: embedding, from: tokens, out_dim: width}
      grow: {class: block, from: embed, repeat: 3}
      tied: {class: block, from: grow, repeat: 3, shared: true}
      spare: {class: linear, from: tied, out_dim: width, trainable: false}
      borrow: {class: linear, from: tied, out_dim: width, weights_of: spare}
      unused: {class: linear, from: embed, out_dim: 100}
      loop:
        class: rec
        axis: time
        network: {output: {class: lstm, from: rec_unstack(borrow), out_dim: width}}
      output: {class: linear, from: loop, out_dim: vocab, weights_of: embed}
"""


def records(layers):
    for layer in layers:
        yield layer
        yield from records(layer["layers"])


def test_the_counts_are_those_of_the_built_model():
    summary = Summary(load_text(SHARING)._graph).as_json()
    weights = build(SHARING).Model().parameters()
    sizes = {path: math.prod(weight.shape) for path, weight in weights.items()}
    totals = summary["weights"]
    assert totals["total"] == sum(sizes.values())
    assert totals["trainable"] == sum(
        n for p, n in sizes.items() if weights[p].trainable
    )
    assert (totals["frozen"], totals["statistics"]) == (6 * 4 + 4, 4 * 2 * 6)
    for layer in summary["network"]:
        start = {"borrow": "spare"}.get(layer["name"], layer["name"]) + "."
        assert layer["weights"] == sum(
            n for p, n in sizes.items() if p.startswith(start)
        )


def test_only_like_instances_are_folded():
    layers = {
        r["name"]: r for r in Summary(load_text(SHARING)._graph).as_json()["network"]
    }
    assert list(layers) == ["embed", "grow", "tied", "borrow", "loop", "output"]
    runs = [(r["name"], r["instances"], r["weights"]) for r in layers["grow"]["layers"]]
    assert runs == [("0", 1, 4 * 6 + 6 + 24), ("1..2", 2, 2 * (6 * 6 + 6 + 24))]
    assert layers["tied"]["layers"][1]["notes"] == ["weights of tied.0"]
    assert layers["loop"]["dims"] == ["batch", "time", "width=4"]


@pytest.mark.parametrize("spec", sorted(GOLDEN.glob("*.yaml")), ids=lambda p: p.stem)
def test_the_rows_add_up(run, spec):
    summary = json.loads(run("summary", spec, "--json")[1])
    assert sum(r["weights"] for r in summary["network"]) == summary["weights"]["total"]


def test_depth_hides_rows_but_no_weights(run):
    spec = GOLDEN / "transformer.yaml"
    whole, top = run("summary", spec)[1], run("summary", spec, "--depth", "1")[1]
    assert whole.count("cross_attn") == 1 and "cross_attn" not in top
    assert "6 × encoder_layer" in top
    assert whole.splitlines()[-1] == top.splitlines()[-1]
    summary = json.loads(run("summary", spec, "--depth", "2", "--json")[1])
    paths = {record["path"] for record in records(summary["network"])}
    assert "decoder.layers" in paths and "decoder.embed.scaled" not in paths
