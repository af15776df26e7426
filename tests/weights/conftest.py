"""A folder with a spec of one layer, a map, and someone else's weights for it."""

from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("spec.yaml").write_text("""
inputs: {x: {shape: [batch, 3]}}
network:
  output: {class: linear, from: x, out_dim: 2}
""")
    Path("map.yaml").write_text(
        "weights:\n  output: {to: output, map: netgen:linear}\n"
    )
    weight, bias = np.arange(6, dtype="float32").reshape(2, 3), np.ones(2, "float32")
    np.savez("theirs.npz", **{"output.weight": weight, "output.bias": bias})
    np.savez("ours.npz", **{"output.weight": weight.T, "output.bias": bias})
