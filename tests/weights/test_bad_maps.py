"""Weight maps that are damaged or too large, or that would give wrong weights."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from codegen.huggingface import families, settings
from codegen.layers.attention_mask import MAX_MASK_TERMS
from codegen.weights import limits, mapping
from tests.helpers.bad_input import LFS_POINTER, SAVINGS, damaged, examples, outcome
from tests.helpers.paths import ROOT

MAP = """\
maps:
  layer:
    weight: {to: [weight], transpose: [1, 0]}
    v: {to: weight, transpose: true, scale: g, scale_axis: 0}
    b: {to: bias, plus: c}
    bias: bias
    tied: {copy_of: bias}
weights:
  <n>: {to: <n>, map: layer}
"""
FORWARDS, BACKWARDS = ("theirs.npz", "out.npz"), ("ours.npz", "out.safetensors")


def convert(text, files=FORWARDS):
    Path("map.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return outcome("convert", "spec.yaml", *files, "--map", "map.yaml")


def lines(template, count):
    return "".join(template.replace("#", str(n)) + "\n" for n in range(count))


@pytest.mark.parametrize("saving", SAVINGS)
def test_however_it_was_saved(saving):
    assert convert(SAVINGS[saving](MAP)) is None
    np.testing.assert_equal(dict(np.load("out.npz")), dict(np.load("ours.npz")))


REFUSED = {
    "Git LFS": LFS_POINTER,
    "limit of 20 levels": "weights: " + "{a: {map: " * 20 + "{a: b}" + "}}" * 20,
    "limit of 255 characters": f"weights: {{{'a' * 250}: {{map: netgen:linear}}}}",
    "limit of 10,000 rules": f"maps: {{m: {{a: [{lines('b#,', 200)}]}}}}\nweights:\n"
    + lines("  a#: {map: m}", 50),
    "cannot be the name": 'weights: {"a\\0": output.bias}',
    "one path twice": "weights: {a: [b, b]}",
    "`plus` needs the name": "weights: {a: {to: b, plus: null}}",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_has_its_place(cause):
    message = convert(REFUSED[cause])
    assert message.startswith("map.yaml:") and cause in message


def test_only_wildcards_count_as_comparisons(monkeypatch):
    monkeypatch.setattr(mapping, "MAX_COMPARISONS", 99)
    np.savez("theirs.npz", **{f"a{n}.b": np.ones(1) for n in range(10)})
    assert "comparisons" in convert("weights:\n" + lines("  a#.<n>: null", 10))
    assert "no rule gives" in convert("weights:\n" + lines("  a#.b: null", 10))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"v": np.zeros([2, 3])}, "length 0"),
        ({"g": np.ones(2, "int8")}, "quantised"),
        ({"c": np.full(2, 1e300)}, "float32 cannot hold"),
        (dict.fromkeys("bc", np.full(2, 3e38, "float32")), "float32 cannot hold"),
    ],
)
def test_arithmetic_makes_no_infinity_or_nan(change, cause):
    tensors = {"v": np.ones([2, 3]), **dict.fromkeys("gbc", np.ones(2))} | change
    np.savez("theirs.npz", **{f"output.{key}": x for key, x in tensors.items()})
    assert cause in convert(MAP)


def test_zeros_come_back_through_a_weight_norm():
    zeros = {key: 0 * x for key, x in np.load("ours.npz").items()}
    np.savez("ours.npz", **zeros)
    text = "weights: {b: output.bias, v: {to: output.weight, scale: g}}"
    assert convert(text, BACKWARDS) is None
    assert convert(text, ("out.safetensors", "out.npz")) is None
    np.testing.assert_equal(dict(np.load("out.npz")), zeros)


def test_backwards_no_tensor_takes_the_place_of_another():
    text = "weights: {a: output.bias, b: {to: output.weight, plus: a}}"
    assert "two weights give a" in convert(text, BACKWARDS)
    text = "weights: {__metadata__: output.bias, b: output.weight}"
    assert "__metadata__" in convert(text, BACKWARDS)


def test_a_link_in_the_models_folder_is_not_written_through():
    Path("model").mkdir()
    Path("model/model.safetensors").symlink_to("../theirs.npz")
    assert "a file of the model" in convert(MAP, ("model", "model/model.safetensors"))


@examples(50)
@given(damaged(MAP.encode()), st.sampled_from([FORWARDS, BACKWARDS]))
def test_any_damage_is_harmless_or_refused(data, files):
    convert(data, files)


def test_the_docs_state_each_limit():
    page = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")
    assert f"| {MAX_MASK_TERMS} terms" in page
    for module in limits, families, settings:
        for name, limit in vars(module).items():
            assert not name.startswith("MAX_") or f" {limit:,} " in page, name
