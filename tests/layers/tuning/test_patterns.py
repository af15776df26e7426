"""Patterns for paths, in `only` and `skip`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from codegen.emit.weight_changes import _with_ranges
from codegen.templates.shared.blocks.patterns import path_matches
from tests.helpers.models import build, each_target

SPEC = """
inputs: {x: {shape: [batch, 2]}}
network:
  body: {class: linear, from: x, out_dim: 2, repeat: 12}
  output: {class: linear, from: body, out_dim: 2}
"""
PATHS = st.tuples(
    st.sampled_from(["a", "a.b", "7"]),
    st.integers(0, 12),
    st.sampled_from(["w", "3.w"]),
)


@given(st.sets(PATHS), PATHS)
def test_ranges_name_just_the_paths_that_they_were_made_of(chosen, other):
    paths = {".".join(map(str, parts)) for parts in chosen}
    patterns = list(_with_ranges(paths))
    for path in (*paths, ".".join(map(str, other))):
        assert any(path_matches(path, x) for x in patterns) == (path in paths)


@each_target
def test_only_and_skip(target, tmp_path):
    generated, path = build(SPEC, target=target), tmp_path / "w.npz"
    generated.Model(seed=1).save_weights(path, ["body.9..10", "out*"], skip="*.bias")
    stored = dict(np.load(path))
    assert sorted(stored) == ["body.10.weight", "body.9.weight", "output.weight"]

    model = generated.Model()
    np.savez(path, **stored, **{"head.weight": np.ones(1)})
    with pytest.raises(ValueError, match="leaves no weight"):
        model.save_weights(path, only="body.0", skip="body")
    model.load_weights(path, skip=["body.0..8", "body.11", "*.bias", "head", "output"])
    model.save_weights(path)
    is_loaded = {p: np.array_equal(np.load(path)[p], x) for p, x in stored.items()}
    assert is_loaded == {
        "body.10.weight": True,
        "body.9.weight": True,
        "output.weight": False,
    }

    for method in model.save_weights, model.load_weights:
        for keyword in "only", "skip":
            with pytest.raises(ValueError, match=r"no weights under bdy\*"):
                method(path, **{keyword: "bdy*"})
