"""What changes the hash of a model with branches, and what does not."""

import pytest

from tests.helpers.models import load_text

SPEC = """
    dims: {time: dynamic, feature: 3}
    inputs:
      x: {shape: [batch, time, feature]}
      chosen: {shape: [batch], dtype: bool}
    network:
      route: {class: if_else, cond: chosen, then: {y: tanh(x)}, else: {y: exp(x)}}
      filled: {class: if, cond: chosen, then: {output: relu(x) + 1}, default: 0}
      kept: {class: if, cond: chosen, then: {output: abs(x)}}
      phase: {class: cond, cond: training(), then: {output: -x}, else: {output: 2 * x}}
      outside: relu(x)
    outputs: {a: route.y, b: filled, c: kept, d: phase, e: outside}
"""
SAME = {
    "renamed branches": [("route", "way")],
    "renamed if": [("kept", "some")],
    "renamed result": [("y:", "z:"), ("route.y", "route.z")],
    "else first": [
        (
            "then: {y: tanh(x)}, else: {y: exp(x)}",
            "else: {y: exp(x)}, then: {y: tanh(x)}",
        )
    ],
    "default as a mapping": [("default: 0", "default: {output: 0}")],
    "default as a float": [("default: 0", "default: 0.0")],
    "cut into layers": [("{output: relu(x) + 1}", "{r: relu(x), output: r + 1}")],
    "unused result": [("{y: tanh(x)}", "{y: tanh(x), unused: -x}")],
}
DIFFERENT = {
    "swapped sides": [("tanh(x)}, else: {y: exp", "exp(x)}, else: {y: tanh")],
    "swapped cond": [("-x}, else: {output: 2 * x", "2 * x}, else: {output: -x")],
    "condition": [("if_else, cond: chosen", "if_else, cond: not chosen")],
    "condition of the true rows": [
        ("chosen, then: {output: abs", "not chosen, then: {output: abs")
    ],
    "default": [("default: 0", "default: 1")],
    "no default": [(", default: 0", "")],
    "computed outside": [("relu(x) + 1", "outside + 1")],
}


def edited_hash(edits):
    spec = SPEC
    for old, new in edits:
        assert old in spec
        spec = spec.replace(old, new)
    return load_text(spec).hash


@pytest.mark.parametrize("name", SAME)
def test_hash_stays(name):
    assert edited_hash(SAME[name]) == edited_hash([])


@pytest.mark.parametrize("name", DIFFERENT)
def test_hash_changes(name):
    assert edited_hash(DIFFERENT[name]) != edited_hash([])
