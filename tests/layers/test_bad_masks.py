"""Any `mask` of attention gives code, or an error at its place."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.helpers.bad_input import examples, outcome

SPEC = """\
params: {width: 2, widths: [1, 2], nothing: null}
dims: {time: dynamic, model: 4}
inputs:
  x: {shape: [batch, time, model]}
  chunk: {shape: [batch], dtype: int32}
network:
  output:
    class: self_attention
    from: x
    heads: 2
    mask: "%s"
"""
ODD = """0 -1 2147483647 2147483648 1.5 1e400 true false null [] [key] widths nothing x
    time model 'a' dim_of(x) size(time) length(x) range(time) output prev:output dict()"""
LEAVES = st.sampled_from("query key 3 width chunk".split()) | st.sampled_from(
    ODD.split()
)


def joined(parts, operators):
    choices = st.sampled_from(operators.split())
    return st.builds("({} {} {})".format, parts, choices, parts)


def numbers_of(parts):
    functions = st.sampled_from("abs min max - not floor_divide add sqrt".split())
    arguments = st.lists(parts, min_size=1, max_size=2).map(", ".join)
    return joined(parts, "+ - * // % / **") | st.builds(
        "{}({})".format, functions, arguments
    )


NUMBERS = st.recursive(LEAVES, numbers_of, max_leaves=3)
CONDITIONS = joined(NUMBERS, "< <= == != >")
MASKS = CONDITIONS | joined(CONDITIONS | NUMBERS, "and or ==") | NUMBERS


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def render(mask, target="torch"):
    Path("spec.yaml").write_text(SPEC % mask)
    return outcome("render", "spec.yaml", "-o", "model.py", "--target", target)


@examples(60)
@given(MASKS, st.sampled_from(["torch", "tensorflow", "returnn"]))
def test_any_mask_gives_code_or_is_refused(mask, target):
    if message := render(mask, target):
        assert message.startswith("spec.yaml:")
    else:
        compile(Path("model.py").read_text(), "model.py", "exec")


def test_the_limit_on_terms():
    def bands(count):
        return " or ".join(f"abs(key - query) == {n}" for n in range(count))

    assert render(bands(28)) is None
    assert "passes the limit of 200 terms" in render(bands(29))
