"""With `--xla`, new lengths within one padded shape reuse the compiled program."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

from tests.helpers.models import build, load_text, randomize_weights
from tests.helpers.paths import GOLDEN

SEARCH = """
dims: {time: dynamic, label_time: dynamic, feature: 4, vocab: 3}
inputs:
  x: {shape: [batch, time], sparse: vocab}
  limit: {shape: [batch], dtype: int32}
  labels: {shape: [batch, label_time], sparse: vocab}
network:
  decoder:
    class: rec
    axis: label_time
    network:
      embed: {class: embedding, from: prev:output, out_dim: feature}
      h: {class: self_attention, from: embed, heads: 1, causal: true}
      logits: {class: linear, from: h + embed, out_dim: vocab}
      output:
        class: choice
        from: log_softmax(logits) - 50 * cast(range(vocab) == 0, dtype=float32)
        target: labels
        end_label: 0
        OPTIONS
outputs:
  logits: decoder.logits
"""
BATCH = {"x": np.int32([[1, 2, 1], [2, 0, 0]]), "x_lens": [3, 1], "limit": [2, 9]}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["attention_decoder", "conformer", "transformer"])
def test_only_a_new_padded_shape_compiles_anew(name, tmp_path):
    result = subprocess.run(
        [
            sys.executable,
            "-m",
            "tests.targets.tensorflow.training.count_compilations",
            name,
            tmp_path,
        ],
        cwd=GOLDEN.parent,
        env=os.environ | {"XLA_FLAGS": f"--xla_dump_to={tmp_path}"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    methods = ["train"] if name == "conformer" else ["train", "search"]
    assert json.loads(result.stdout) == dict.fromkeys(methods, [1, 0, 1])


@pytest.mark.parametrize(
    "limit, steps, is_from_sizes",
    [
        ("2 * length(x) - 1", [5, 1], True),
        ("ceil(1.5 * length(x))", [5, 2], True),
        ("max(length(x) // 2, 2)", [2, 2], True),
        ("min(limit, length(x) + 1)", [2, 2], True),
        ("length(x)\n        prefix: x", [3, 1], True),
        ("5 - length(x)", [2, 4], False),
        ("-1 * length(x) + 5", [2, 4], False),
        ("6 // length(x)", [2, 6], False),
    ],
)
def test_a_search_has_room_for_all_its_steps(limit, steps, is_from_sizes):
    spec = SEARCH.replace("OPTIONS", f"max_steps: {limit}")
    is_from_values = "max_steps = longest(" in load_text(spec).render(xla=True)
    assert is_from_values != is_from_sizes
    found = []
    for xla in (False, True):
        model = build(spec, xla=xla).Model()
        randomize_weights(model.parameters())
        found.append(model.search(**BATCH, beam_size=1))
    assert found[1]["decoder_lens"].numpy()[:, 0].tolist() == steps
    for name, x in found[0].items():
        np.testing.assert_allclose(found[1][name], x, atol=1e-5)
