"""`recompute` changes nothing but time and memory."""

import numpy as np
import pytest

import codegen
from tests.helpers.gradients import Trainee, assert_all_close
from tests.helpers.models import load_text

SPEC = """
params: {again: false}
dims: {time: dynamic, model: 4}
inputs: {x: {shape: [batch, time, model]}}
modules:
  part:
    inputs: [x]
    network:
      output: {class: linear, from: "dropout(x, rate=0.3)", out_dim: model, weight_noise: 0.1}
  block:
    inputs: [x]
    network:
      part: {class: part, from: x, recompute: again}
      norm: {class: batch_norm, from: part, checkpoint_name: old.norm}
      output: x + tanh(norm) * random_uniform()
network:
  blocks: {class: block, from: x, repeat: 2, recompute: again, layer_drop: 0.2}
  loop:
    class: rec
    axis: time
    network:
      output: {class: part, from: prev:output + rec_unstack(blocks), recompute: again}
outputs: [loop, blocks.0.part]
"""
X = {
    "x": np.random.default_rng(0).normal(size=[2, 3, 4]).astype("float32"),
    "x_lens": np.int32([3, 2]),
}
SLOW = pytest.mark.slow


@pytest.mark.parametrize(
    ("target", "mode"),
    [
        ("torch", "eager"),
        ("tensorflow", "eager"),
        pytest.param("tensorflow", "graph", marks=[SLOW, pytest.mark.each_class]),
        pytest.param("tensorflow", "xla", marks=SLOW),
    ],
)
def test_masks_gradients_and_statistics_stay(target, mode):
    plain, again = (Trainee(target, SPEC, {"again": x}, mode) for x in (False, True))
    for _ in range(3):
        for found, expected in zip(again.step(X), plain.step(X), strict=True):
            assert_all_close(found, expected, 1e-5)
        assert_all_close(again.weights(), plain.weights(), 1e-6)


def test_the_hash_stays():
    plain, again = (load_text(SPEC, {"again": x}) for x in (False, True))
    assert plain.hash == again.hash
    assert "recompute(" in again.render() and "recompute(" not in plain.render()


def test_torch_saves_fewer_tensors():
    import torch

    def saved(again):
        module, kept = Trainee("torch", SPEC, {"again": again}).module.train(), []
        with torch.autograd.graph.saved_tensors_hooks(kept.append, lambda x: x):
            module(**X)
        return len(kept)

    assert saved(True) < saved(False) / 2


def test_tensorflow_refuses_code_that_it_could_not_replay():
    spec = SPEC.replace("tanh(norm)", 'python(norm, function="a:b")')
    with pytest.raises(codegen.SpecError, match="15:.*`recompute` around `python`"):
        load_text(spec, {"again": True}).render()


def test_a_recurrent_layer_in_it_compiles():
    torch = pytest.importorskip("torch")
    network = load_text("""
dims: {time: dynamic, model: 4}
inputs: {x: {shape: [batch, time, model]}}
network:
  output:
    class: subnetwork
    recompute: true
    network: {output: {class: lstm, from: x, out_dim: model}}
""")
    namespace = {}
    exec(network.render(target="torch"), namespace)
    model, inputs = namespace["Model"](), {k: torch.tensor(x) for k, x in X.items()}
    compiled = torch.compile(model, backend="aot_eager")
    torch.testing.assert_close(compiled(**inputs), model(**inputs))
