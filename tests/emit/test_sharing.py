"""What the model's methods have in common stands once."""

import numpy as np
import pytest

from tests.helpers.models import build, load_text
from tests.helpers.paths import ROOT

SPEC = """
    dims: {time: dynamic, hidden: 4}
    inputs:
      x: {shape: [batch, time, 3]}
    network:
      first: {class: linear, from: x, out_dim: hidden}
      dropped: dropout(first, rate=0.5)
      normed: {class: batch_norm, from: dropped}
      last: {class: linear, from: normed, out_dim: hidden}
      output: tanh(last)
    losses:
      size: {class: loss, from: last * last}
"""


@pytest.mark.parametrize(
    ("golden", "line"),
    [
        ("attention_decoder", "self.fw(data"),
        ("attention_decoder", "= run_loop("),
        ("conformer", "in self.encoder:"),
        ("transformer", "in self.encoder:"),
        ("transformer", "in self.decoder_layers:"),
    ],
)
def test_a_golden_has_it_once(golden, line):
    source = (ROOT / "golden" / f"{golden}.py").read_text(encoding="utf-8")
    assert source.count(line) == 1


def test_each_method_runs_the_shared_layers_and_their_effects_once():
    assert load_text(SPEC).render().count("self._up_to_last(") == 2
    called, scored = build(SPEC).Model(), build(SPEC).Model()
    x = np.random.default_rng(0).normal(size=[2, 5, 3]).astype("float32")
    output = called(x=x, x_lens=[5, 2], training=True)["output"]
    loss = scored.losses(x=x, x_lens=[5, 2], training=True)["size"]
    assert float(loss.total) == pytest.approx(np.sum(np.arctanh(output) ** 2), rel=1e-3)
    mean, other = (model.parameters()["normed.mean"] for model in (called, scored))
    assert mean.numpy().any() and list(mean.numpy()) == list(other.numpy())


def test_two_common_lines_earn_no_method():
    short = SPEC.replace("last * last", "dropped * dropped")
    assert "_up_to_" not in load_text(short).render()
