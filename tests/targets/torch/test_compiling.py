"""Models that combine what a compiled graph finds hard. `test_every_class.py` has the rest."""

import copy

import pytest
import torch

from tests.helpers.models import build

HEAD = """
dims: {time: dynamic, feature: 4}
inputs:
  x: {shape: [batch, time, feature]}
  flag: {shape: [], dtype: bool}
network:
"""
SIDES = """
  output:
    class: cond
    cond: flag
    then:
      norm: {class: batch_norm, from: x}
      conv: {class: conv, from: norm, size: 3, stride: 2, padding: same, out_dim: feature}
      output: {class: layer_norm, from: conv}
    else:
      output: pool(sqrt(x), mode=max, size=3, stride=2, padding=same)
"""
RECURRENT = """
  gru: {class: gru, from: x, out_dim: feature, direction: -1}
  halved: pool(gru, mode=max, size=3, stride=2, padding=same)
  output: {class: lstm, from: halved, out_dim: feature, peepholes: true}
"""
each_network = pytest.mark.parametrize(
    "network", [SIDES, RECURRENT], ids=["cond", "recurrent"]
)


def batch_of(rows, frames, flag):
    """The root of its negative values is NaN, so those come only with a true flag."""
    torch.manual_seed(rows)
    x = torch.rand(rows, frames, 4) + (-0.5 if flag else 0.5)
    return {"x": x, "x_lens": frames - torch.arange(rows), "flag": torch.tensor(flag)}


def trained_once(call, model, batch):
    model.zero_grad()
    x = batch["x"].clone().requires_grad_()
    y = call(**batch | {"x": x})["output"]
    y.sin().sum().backward()
    slopes = [
        torch.zeros_like(w) if w.grad is None else w.grad for w in model.parameters()
    ]
    return y, x.grad, slopes, model.state_dict()


@each_network
@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
@pytest.mark.slow
def test_a_compiled_model_trains_as_the_plain_one(network, backend):
    torch.compiler.reset()
    plain = build(HEAD + network, target="torch").Model()
    model = copy.deepcopy(plain)
    is_whole = network is SIDES
    compiled = torch.compile(model, fullgraph=is_whole, dynamic=True, backend=backend)
    for batch in batch_of(2, 9, True), batch_of(3, 14, False):
        found = trained_once(compiled, model, batch)
        expected = trained_once(plain, plain, batch)
        torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-4)


@each_network
@pytest.mark.parametrize(
    "backend", ["eager", pytest.param("inductor", marks=pytest.mark.slow)]
)
def test_a_call_without_gradients_is_one_graph(network, backend):
    torch.compiler.reset()
    model = build(HEAD + network, target="torch").Model().eval()
    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend=backend)
    with torch.no_grad():
        for batch in batch_of(2, 9, True), batch_of(3, 14, True):
            torch.testing.assert_close(compiled(**batch), model(**batch))


def test_a_recurrent_layer_is_never_trained_inside_the_graph():
    """Inductor would give its recurrent weight a wrong gradient."""
    torch.compiler.reset()
    model = build(HEAD + RECURRENT, target="torch").Model()
    compiled = torch.compile(model, fullgraph=True, backend="eager")
    with pytest.raises(torch._dynamo.exc.Unsupported, match="trains outside the graph"):
        compiled(**batch_of(2, 9, True))


def test_an_exported_cond_takes_either_side():
    model = build(HEAD + SIDES, target="torch").Model().eval()
    free = torch.export.Dim.DYNAMIC
    sizes = {"x": {0: free, 1: free}, "x_lens": {0: free}, "flag": None}
    exported = torch.export.export(
        model, (), batch_of(2, 9, True), dynamic_shapes=sizes
    )
    for batch in batch_of(3, 14, True), batch_of(5, 7, False):
        torch.testing.assert_close(exported.module()(**batch), model(**batch))
