"""`netgen diff` compares models, not texts."""

import pytest
from hypothesis import given, settings

from codegen.views.diff import ModelDiff
from tests.helpers.command_line import BAD_SPEC, SMALL_SPEC, write_spec
from tests.helpers.models import load_text
from tests.helpers.paths import GOLDEN
from tests.ir.test_hash_properties import networks, seeds, written

SPEC = """\
dims: {time: dynamic, other: dynamic, width: 4}
inputs:
  x: {shape: [batch, time, width]}
  y: {shape: [batch, time, width]}
  flag: {shape: [batch], dtype: bool}
modules:
  block:
    inputs: [h]
    params: {rate: 0.1}
    network:
      ff: {class: linear, from: h, out_dim: width, activation: relu}
      noisy: dropout(ff, rate=rate)
      output: h + noisy * noisy
network:
  first: {class: block, from: x}
  stack: {class: block, from: first, repeat: 3}
  loop:
    class: rec
    axis: time
    network:
      total: {class: eval, expr: prev:total + rec_unstack(stack), initial: 1}
  route: {class: if, cond: flag, then: {output: tanh(loop.total)}, default: x}
  attend: {class: self_attention, from: route, heads: 2, mask: key <= query + 1}
  output: {class: linear, from: attend, out_dim: 2}
losses:
  size: {class: loss, from: y * y}
"""
EVERYWHERE = "first.{0}, stack.*.{0} (in block, 4 instances)"


def edited(text, *pairs):
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text


def diff(*pairs, spec=SPEC):
    return ModelDiff(load_text(spec), load_text(edited(spec, *pairs)))


def changes(report):
    return [line.strip() for line in report.as_text().partition("\n\n")[0].split("\n")]


def test_the_conformers_depthwise_size(run, tmp_path):
    old = GOLDEN / "conformer.yaml"
    new = write_spec(tmp_path, edited(old.read_text(), "size: 32", "size: 15"))
    status, out, _ = run("diff", old, new)
    assert status == 1 and len(out.splitlines()) <= 20
    assert out.startswith(
        "~ encoder.*.conv.depthwise (in convolution, 12 instances)\n    size: 32 → 15\n\n"
    )
    assert f"({(15 - 32) * 512 * 12:+,}," in out
    assert "do not load" in out and "[32, 1, 512] → [15, 1, 512]" in out


EDITS = {
    "option": (
        ("relu", "gelu"),
        [f"~ {EVERYWHERE.format('ff')}", "activation: relu → gelu"],
    ),
    "one instance's param": (
        ("from: x}\n  stack", "from: x, rate: 0.3}\n  stack"),
        ["~ first.noisy (in block)", "rate: 0.1 → 0.3"],
    ),
    "depth": (("repeat: 3", "repeat: 5"), ["~ stack", "repeat: 3 → 5"]),
    "sharing": (
        ("repeat: 3", "repeat: 3, shared: true"),
        ["~ stack", "shared: false → true"],
    ),
    "freezing": (
        ("from: x}\n  stack", "from: x, trainable: false}\n  stack"),
        ["~ first", "trainable: true → false"],
    ),
    "rewiring": (
        ("from: first", "from: first + y"),
        ["~ stack", "from: first → first + y"],
    ),
    "an inner instance": (
        ("unstack(stack)", "unstack(stack.1)"),
        [
            "~ loop.total",
            "expr: prev:total + rec_unstack(stack) → prev:total + rec_unstack(stack.1)",
        ],
    ),
    "initial": (("initial: 1", "initial: 2"), ["~ loop.total", "initial: 1 → 2"]),
    "direction": (
        ("axis: time", "axis: time\n    direction: -1"),
        ["~ loop", "direction: 1 → -1"],
    ),
    "default": (("default: x", "default: y"), ["~ route", "default of output: x → y"]),
    "mask": (
        ("query + 1", "query + 2"),
        ["~ attend", "mask: key <= (query + 1) → key <= (query + 2)"],
    ),
    "an added layer": (
        (
            "from: attend, out_dim: 2}",
            "from: n, out_dim: 2}\n  n: {class: layer_norm, from: attend}",
        ),
        ["+ n: layer_norm(attend)", "~ output", "from: attend → n"],
    ),
    "a removed loss": (
        ("losses:\n  size: {class: loss, from: y * y}\n", ""),
        ["- loss size: loss(y * y)"],
    ),
    "another class": (
        ("tanh(loop", "sigmoid(loop"),
        ["~ route.then.output", "replaced: tanh(loop.total) → sigmoid(loop.total)"],
    ),
    "an input's lengths": (
        ("y: {shape: [batch, time", "y: {shape: [batch, other"),
        ["~ input y", "shape: [batch, time, width (4)] → [batch, other, width (4)]"],
    ),
    "one dropout becomes two": (
        ("noisy * noisy", "noisy * dropout(ff, rate=rate)"),
        [
            f"~ {EVERYWHERE.format('output')}",
            "expr: h + noisy * noisy → h + noisy * dropout(ff, rate=0.1)",
        ],
    ),
}
COSMETIC = {
    "a layer's name": ("noisy", "thinned"),
    "a dim's name": ("width", "size_"),
    "a module's name": ("block", "residual"),
    "an argument's name": (
        "[h]",
        "[z]",
        "from: h,",
        "from: z,",
        "h + noisy",
        "z + noisy",
    ),
    "a cut": ("h + noisy * noisy", "h + both\n      both: noisy * noisy"),
    "a default": ("heads: 2", "heads: 2, causal: false"),
    "an undone rename": (
        "attend",
        "look",
        "heads: 2",
        "heads: 2, checkpoint_name: attend",
    ),
    "a subnetwork": (
        "tanh(loop.total)",
        "{class: subnetwork, network: {output: tanh(loop.total)}}",
    ),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_is_reported_once_and_alone(name):
    pairs, expected = EDITS[name]
    assert changes(diff(*pairs)) == expected


@pytest.mark.parametrize("name", COSMETIC)
def test_a_cosmetic_edit_is_left_out_even_beside_a_real_one(name):
    assert diff(*COSMETIC[name]).as_text().startswith("the same model")
    both = diff(*COSMETIC[name], "out_dim: 2", "out_dim: 3")
    assert changes(both) == ["~ output", "out_dim: 2 → 3"]


@pytest.mark.parametrize(
    "pairs, lines",
    [
        (("relu", "gelu"), ["as before", "still load"]),
        (("repeat: 3", "repeat: 5"), ["(+40, ", "do not load", "stack.3..4: missing"]),
        (("repeat: 3", "repeat: 2"), ["(-20, ", "stack.2: no longer used"]),
        (("attend", "look"), ["as before", "look: missing", "attend: no longer used"]),
        (("out_dim: 2", "out_dim: 2, bias: false"), ["output.bias: no longer used"]),
    ],
)
def test_weights_and_checkpoints(pairs, lines):
    text = diff(*pairs).as_text()
    assert [line for line in lines if line not in text] == [], text


def test_a_change_that_no_layer_owns_shows_the_canonical_text():
    spec = """
        dims: {a: 3, b: 3}
        inputs: {x: {shape: [batch, a, b]}, y: {shape: [batch, a]}}
        network: {output: x}
        outputs: {sum: x + y}
    """
    report = diff("[batch, a]", "[batch, b]", spec=spec)
    assert changes(report) == ["~ input y", "shape: [batch, a (3)] → [batch, b (3)]"]
    spec = spec.replace("b: 3}", "b: 3, c: a}").replace("[batch, a]", "[batch, c]")
    report = diff("c: a", "c: b", spec=spec)
    assert changes(report)[0] == "~ the canonical text"
    assert "pairs [[0, 1, 2], [0, 2]]" in report.as_text()
    assert "| canonical text |" in report.as_markdown()


@settings(max_examples=40)
@given(networks, networks, seeds, seeds)
def test_any_two_models_that_differ_have_a_layer_to_blame(one, other, seed, other_seed):
    old, new = load_text(written(one, seed)), load_text(written(other, other_seed))
    report = ModelDiff(old, new)
    assert report.is_same == (old.hash == new.hash)
    assert report.is_same or changes(report)[0][0] in "+-~"


def test_markdown(run, tmp_path):
    old = write_spec(tmp_path)
    new = write_spec(tmp_path, edited(SMALL_SPEC, "hidden: 4", "hidden: 5"), "new.yaml")
    status, out, _ = run("diff", old, new, "--format", "markdown")
    assert status == 1
    assert "| `output` | `out_dim` | `hidden (4)` | `hidden (5)` |\n" in out
    assert "- **Weights:** 16 → 20 (+4, +25.0%)\n" in out


def test_exit_status(run, tmp_path):
    old = write_spec(tmp_path)
    new = write_spec(tmp_path, edited(SMALL_SPEC, "hidden: 4", "hidden: 5"), "a:b.yaml")
    bad = write_spec(tmp_path, BAD_SPEC, "bad.yaml")
    assert run("diff", old, new)[0] == 1
    assert run("diff", old, new, "--set", "hidden=9")[0] == 0
    for arguments in [old, bad], [old], ["-", "-"], ["--git-driver", "a", "b"]:
        status, out, err = run("diff", *arguments)
        assert (status, out) == (2, "") and "error:" in err
