"""Skipping the padding changes no result, and the quick dropout keeps its share."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from codegen.planning import packing
from tests.helpers.models import load_text

SPEC = """
include: netgen:conformer
dims: {time: dynamic}
inputs: {x: {shape: [batch, time, 4]}}
network:
  blocks: {class: conformer_block, from: x, heads: 2, kernel_size: 3, dropout: 0, repeat: 2}
  head:
    class: subnetwork
    recompute: true
    network:
      hidden: {class: linear, from: blocks, out_dim: 6}
      output: {class: linear, from: glu(hidden), out_dim: 2}
outputs: [head, head.hidden]
"""


def rendered(spec, **options):
    source, module = load_text(spec).render("torch", **options), {"__name__": "x"}
    exec(source, module)
    return source, module


@pytest.fixture(scope="module")
def models():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packing, "LEAST_WORK", 0)
        (packed, ours), (plain, theirs) = rendered(SPEC), rendered(SPEC, optimize=False)
    assert packed.count("= unpack_frames") + packed.count("* unpack_frames") >= 2
    assert "pack_frames" not in plain
    return ours["Model"]().double(), theirs["Model"]().double()


@given(lens=st.lists(st.integers(0, 5), min_size=1, max_size=3))
def test_values_and_gradients(models, lens):
    torch.manual_seed(0)
    x, results = torch.randn([len(lens), 5, 4]).double().requires_grad_(), []
    for model in models:
        outputs = model(x=x, x_lens=lens)
        total = sum(y.sin().sum() for y in outputs.values() if y.is_floating_point())
        results.append([outputs, torch.autograd.grad(total, [x, *model.parameters()])])
    torch.testing.assert_close(*results)


def test_small_layers_are_not_packed():
    assert "pack_frames" not in rendered(SPEC)[0]


@pytest.mark.parametrize("rate", [0.01, 0.1, 0.5, 0.9])
def test_the_share_that_dropout_drops(rate):
    spec = (
        "inputs: {x: {shape: [batch, 1001]}}\nnetwork: {output: 'dropout(x, rate=%s)'}"
    )
    torch.manual_seed(0)
    y = rendered(spec % rate)[1]["Model"]()(x=torch.ones([999, 1001]))["output"]
    assert float((y == 0).float().mean()) == pytest.approx(rate, abs=0.002)
    assert float(y.max()) == pytest.approx(1 / (1 - rate), 1e-4)
