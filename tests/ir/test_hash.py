"""The model hash: each cell of the table in docs/hash.md, and the canonical text."""

import dataclasses
import hashlib
import textwrap

import pytest

import codegen
from codegen.layers import CLASSES
from codegen.layers.declaration import Option
from codegen.layers.kinds import REAL, TENSOR
from tests.helpers.models import load_text

MODULE = """\
modules:
  block:
    inputs: [x]
    network:
      inner: {class: linear, from: x, out_dim: 2 * model, activation: relu}
      output: {class: linear, from: noisy, out_dim: model}
      noisy: dropout(inner, rate=drop)
"""
SPEC = f"""\
params: {{drop: 0.1}}
dims: {{time: dynamic, other: dynamic, feature: 3, model: 4}}
inputs:
  data: {{shape: [batch, time, feature]}}
  extra: {{shape: [batch, other, feature]}}
{MODULE}\
network:
  first: {{class: linear, from: data, out_dim: model}}
  body: {{class: block, from: first}}
  masked: dropout(first, rate=0.5)
  mixed: body + 2 * masked * masked
  pooled: pool(mixed, mode=max, size=2)
  head: {{class: lstm, from: [pooled, tanh(pooled)], out_dim: 5}}
outputs: {{y: head}}
losses:
  size: {{class: loss, from: square(head)}}
"""
SUBNETWORK = """
    class: subnetwork
    network:
      inner: {class: linear, from: first, out_dim: 8, activation: relu}
      output: {class: linear, from: "dropout(inner, rate=0.1)", out_dim: model}"""

# Each edit is a list of texts: an old one, its replacement, the next old one, ...
COSMETIC = {
    "comment": ["network:\n  first", "network:  # here\n\n  first"],
    "layout": ["{y: head}", "\n  y:   head"],
    "key order": ["from: data, out_dim: model", "out_dim: model, from: data"],
    "anchor": ["time, feature]", "time, &f feature]", "other, feature]", "other, *f]"],
    "description": ["params:", "description: A net.\nparams:"],
    "layer's description": ["from: data", "from: data, description: The first."],
    "dim's name": ["model", "width"],
    "dynamic dims' names": ["time", "z", "other", "a"],
    "param's name": ["{drop:", "{p:", "=drop", "=p"],
    "module's name": ["block", "unit"],
    "module's input's name": ["[x]", "[v]", "from: x,", "from: v,"],
    "name of a layer without weights": ["masked", "zeroed", "noisy", "a"],
    "undone rename": [
        "first",
        "one",
        "from: data",
        "from: data, checkpoint_name: first",
    ],
    "undone rename of an instance": [
        *("body", "trunk", "from: first}", "from: first, checkpoint_name: body}")
    ],
    "defaults": ["from: data", "from: data, bias: true, weight_init: glorot_uniform"],
    "settled defaults": ["size=2", "size=2, stride=2, padding=valid, axis=time"],
    "all axes": ["rate=0.5", "rate=0.5, axes=[time, model]"],
    "common default": ["from: data", "from: data, trainable: true"],
    "exponent": ["0.1", "1e-1"],
    "whole float": ["2 * masked", "2.0 * masked"],
    "param inlined": ["=drop", "=0.1"],
    "dim inlined": ["data, out_dim: model", "data, out_dim: 4"],
    "input's dim inlined": ["time, feature]", "time, 3]"],
    "dim arithmetic inlined": ["2 * model", "8"],
    "dim_of": ["noisy, out_dim: model", "noisy, out_dim: dim_of(x)"],
    "subnetwork": [" {class: block, from: first}", SUBNETWORK],
    "unused layer": [
        "  body:",
        "  spare: {class: lstm, from: data, out_dim: 2}\n  body:",
    ],
    "unused dropout": ["  body:", "  a: dropout(data, rate=0.2)\n  body:"],
    "cut": ["body + 2 * masked * masked", "body + b * masked\n  b: 2 * masked"],
    "alias": ["{y: head}", "{y: copy(head)}"],
    "mapping": ["dropout(first, rate=0.5)", "{class: dropout, from: first, rate: 0.5}"],
    "long form": [
        "body + 2 * masked * masked",
        "{class: eval, expr: body+2*masked*masked}",
    ],
    "activation": [", activation: relu", "", "dropout(inner", "dropout(relu(inner)"],
    "concat": ["[pooled, tanh(pooled)]", '"concat(pooled, tanh(pooled))"'],
    "value computed twice": ["tanh(pooled)", '"tanh(pool(mixed, mode=max, size=2))"'],
}
REAL_EDITS = {
    "size": ["model: 4", "model: 6"],
    "unused input's size": ["other, feature]", "other, 7]"],
    "option": ["mode=max", "mode=average"],
    "last digit": ["0.1", "0.10000000000000002"],
    "initialiser": ["from: data", "from: data, weight_init: he_normal"],
    "initialiser's option": ["from: data", "from: data, bias_init: 0.5"],
    "no bias": ["from: data", "from: data, bias: false"],
    "frozen": ["from: data", "from: data, trainable: false"],
    "connection": ["body + 2", "first + 2"],
    "operand order": ["2 * masked", "masked * 2"],
    "concat order": ["pooled, tanh(pooled)", "tanh(pooled), pooled"],
    "weight's path": ["inner", "hidden"],
    "instance's path": ["body", "trunk"],
    "repeat of one": ["from: first}", "from: first, repeat: 1}"],
    "input's name": ["data", "audio"],
    "output's name": ["{y:", "{z:"],
    "loss's name": ["  size:", "  norm:"],
    "loss's scale": ["square(head)", "square(head), scale: 2"],
    "input's axis order": ["batch, time, feature", "batch, feature, time"],
    "time-major input": ["batch, time, feature", "time, batch, feature"],
    "unused input's axis order": ["batch, other, feature", "other, batch, feature"],
    "input's dtype": ["other, feature]", "other, feature], dtype: int32"],
    "shared dynamic dim": ["batch, other", "batch, time"],
    "two dropouts": ["masked * masked", "masked * dropout(first, rate=0.5)"],
}


def edited(texts, spec=SPEC):
    for old, new in zip(texts[::2], texts[1::2], strict=True):
        assert old in spec, old
        spec = spec.replace(old, new)
    return spec


def hash_of(spec):
    return load_text(spec).hash


@pytest.mark.parametrize("name", COSMETIC)
def test_a_cosmetic_edit_leaves_the_hash(name):
    text = load_text(edited(COSMETIC[name]))._canonical.text
    assert text == load_text(SPEC)._canonical.text


def test_each_real_edit_gives_another_hash():
    names = {hash_of(SPEC): "the original"}
    for name, texts in REAL_EDITS.items():
        assert names.setdefault(hash_of(edited(texts)), name) == name


def test_included_files_count_by_what_they_hold(tmp_path):
    (tmp_path / "parts").mkdir()
    library, spec = tmp_path / "parts/library.yaml", tmp_path / "other_name.yaml"
    spec.write_text(edited([MODULE, "include: [parts/library.yaml]\n"]))
    library.write_text(MODULE)
    assert codegen.load(spec).hash == hash_of(SPEC)
    library.write_text(MODULE.replace("relu", "tanh"))
    assert codegen.load(spec).hash != hash_of(SPEC)


@pytest.mark.parametrize("optimize", [True, False])
def test_rendering_leaves_the_hash(optimize):
    network = load_text(SPEC)
    assert hash_of(SPEC) in network.render(optimize=optimize)
    assert codegen.Network(network._graph).hash == hash_of(SPEC)


def test_an_option_added_later_counts_only_when_it_is_set(monkeypatch):
    before = hash_of(SPEC)
    added = {"gain": Option(REAL, "", 1.0), "gate": Option(TENSOR, "", None)}
    for name in ("linear", "lstm", "pool", "dropout", "loss"):
        options = {**added, **CLASSES[name].options}
        monkeypatch.setitem(
            CLASSES, name, dataclasses.replace(CLASSES[name], options=options)
        )
    assert hash_of(SPEC) == before
    assert hash_of(edited(["from: data", "from: data, gain: 1"])) == before
    assert hash_of(edited(["from: data", "from: data, gain: 2"])) != before
    assert hash_of(edited(["from: data", "from: data, gate: data"])) != before


def test_the_initialiser_of_an_absent_weight_does_not_count():
    spec = edited(REAL_EDITS["no bias"])
    assert hash_of(edited(["false", "false, bias_init: 1"], spec)) == hash_of(spec)


SMALL = """\
dims: {time: dynamic, other: dynamic, a: 3, b: 3}
inputs:
  x: {shape: [batch, time, a, b]}
  v: {shape: [batch, other, a]}
  n: {shape: [batch], sparse: a}
network:
  %s
"""
LOOP = """output:
    class: rec
    axis: time
    network:
      g: tanh(rec_unstack(x) + prev:h)
      h: {class: eval, expr: g * prev:g, initial: 1}
      output: h"""
TIED = """table: {class: embedding, from: n, out_dim: b}
  output: {class: linear, from: v, out_dim: a, bias: false, weights_of: table}"""
ENDING = """loop: {class: rec, end: output > 3, max_steps: 9, network: {output: step_index()}}
  output: expand(n, dim=dim_of(loop, axis=loop.steps))"""
BRANCH = """output:
    class: if_else
    cond: n > 0
    then: {output: relu(v)}
    else: {output: v}"""


@pytest.mark.parametrize(
    "layers, texts",
    [
        ("output: x + last(v)", ["other, a]", "other, b]"]),
        ("output: softmax(x, axis=a)", ["axis=a", "axis=b"]),
        ("output: expand(n, dim=time)", ["dim=time", "dim=other"]),
        ("output: expand(n, dim=time // 2)", ["// 2", "// 3"]),
        ("output: expand(expand(n, dim=2), dim=5)", ["2), dim=5", "5), dim=2"]),
        ("output: n + 1", ["+ 1", "+ 1.0"]),
        ("output: 1", [": 1", ": 1.0"]),
        (TIED, ["  table: {", "  spare: {", "weights_of", "checkpoint_name"]),
        (LOOP, ["initial: 1", "initial: 2"]),
        (LOOP, ["prev:h", "prev:g"]),
        (LOOP, ["axis: time", "axis: time\n    direction: -1"]),
        (ENDING, ["> 3", "> 4"]),
        (BRANCH, ["then", "?", "else:", "then:", "?", "else"]),
    ],
)
def test_subtle_differences_count(layers, texts):
    assert hash_of(SMALL % layers) != hash_of(edited(texts, SMALL % layers))


@pytest.mark.parametrize(
    "layers, texts",
    [
        (LOOP, ["g: tanh", "z: tanh", "g * prev:g", "z * prev:z"]),
        (LOOP, ["rec_unstack(x) + prev:h)", "s + prev:h)\n      s: rec_unstack(x)"]),
        (ENDING, ["loop", "zzz"]),
        (
            BRANCH,
            [
                "n > 0",
                "c\n    description: Cut.",
                "  output:\n",
                "  c: n > 0\n  output:\n",
            ],
        ),
        (
            "output: expand(n, dim=time * a + other)",
            ["time * a + other", "other + 3 * time"],
        ),
        ("output: expand(n, dim=time + other)", ["time", "zz"]),
    ],
)
def test_names_in_loops_branches_and_arithmetic_do_not_count(layers, texts):
    assert hash_of(SMALL % layers) == hash_of(edited(texts, SMALL % layers))


def test_the_example_in_the_docs_is_true(request):
    page = (request.config.rootpath / "docs/hash.md").read_text(encoding="utf-8")
    spec, text = (
        page.split(f"```{kind}\n")[1].split("```")[0] for kind in ("yaml", "text")
    )
    network = load_text(textwrap.dedent(spec))
    assert network._canonical.text == text
    assert network.hash == hashlib.sha256(text.encode()).hexdigest()
