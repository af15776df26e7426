"""A user's own module, with its weights under the layer's path."""

import numpy as np
import pytest

from tests.helpers.command_line import netgen
from tests.helpers.models import build, each_target

OWN = "class: python_module, module: 'tests.layers.tuning.user_modules:in_TARGET', kwargs: {size: 3}"
SPEC = f"""
inputs: {{x: {{shape: [batch, 3]}}}}
network:
  own: {{{OWN}, from: x}}
  twin: {{{OWN}, from: own, weights_of: own}}
  output: {{{OWN}, from: twin, trainable: false}}
"""
X = np.random.default_rng(0).normal(size=[4, 3]).astype("float32")


def model_in(target, seed=0):
    return build(SPEC.replace("TARGET", target), target=target).Model(seed)


def test_in_torch():
    import torch

    state = torch.get_rng_state()
    model, same, other = (model_in("torch", seed) for seed in (0, 0, 1))
    assert torch.equal(state, torch.get_rng_state())
    assert torch.equal(model.own.up.weight, same.own.up.weight)
    assert not torch.equal(model.own.up.weight, other.own.up.weight)
    assert [name for name, _ in model.own.named_children()] == ["up", "norm", "down"]
    assert {key.split(".")[0] for key in model.state_dict()} == {"own", "output"}

    model.train()(x=X)["output"].sum().backward()
    assert model.own.norm.num_batches_tracked == 2
    model.eval()(x=X)
    assert model.own.norm.num_batches_tracked == 2
    assert model.output.norm.num_batches_tracked == 0
    assert model.own.up.weight.grad.any() and model.output.up.weight.grad is None


def test_in_tensorflow():
    model = model_in("tensorflow")
    model(x=X, training=True)
    weights = model.parameters()
    assert (weights["own.calls"], weights["output.calls"]) == (2, 0)
    assert [path for path, x in weights.items() if x.trainable] == ["own.gain"]
    assert len(model.trainable_variables) == 1


def test_tensorflow_refuses_variables_that_no_file_would_hold():
    spec = SPEC.replace("TARGET", "tensorflow").replace("3}", "3, is_lazy: true}")
    with pytest.raises(ValueError, match="must make all its variables in `__init__`"):
        build(spec).Model()(x=X)


@each_target
def test_its_weights_are_saved_and_loaded(target, tmp_path):
    model = model_in(target)
    model.save_weights(tmp_path / "first.npz")
    changed = {path: x + 1 for path, x in np.load(tmp_path / "first.npz").items()}
    np.savez(tmp_path / "changed.npz", **changed)
    model.load_weights(tmp_path / "changed.npz")
    model.save_weights(tmp_path / "again.npz")
    np.testing.assert_equal(dict(np.load(tmp_path / "again.npz")), changed)


def test_a_checkpoint_with_its_integer_buffers_is_loaded(tmp_path):
    import torch

    trained, model = model_in("torch", seed=3), model_in("torch")
    trained.train()(x=X)
    torch.save(trained.state_dict(), tmp_path / "w.pt")
    model.load_weights(tmp_path / "w.pt")
    assert model.own.norm.num_batches_tracked == 2
    torch.testing.assert_close(model.state_dict(), trained.state_dict())


@pytest.mark.slow
def test_it_converts_and_exports(tmp_path):
    import onnxruntime
    import torch

    model, spec = model_in("torch", seed=3).eval(), tmp_path / "spec.yaml"
    spec.write_text(SPEC.replace("TARGET", "torch"))
    torch.save(model.state_dict(), tmp_path / "w.pt")
    assert (
        netgen("convert", spec, tmp_path / "w.pt", tmp_path / "w.npz").returncode == 0
    )
    done = netgen(
        "export", spec, "--weights", tmp_path / "w.npz", "-o", tmp_path / "m.onnx"
    )
    assert (done.returncode, done.stderr) == (0, b"")
    (found,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"x": X})
    np.testing.assert_allclose(found, model(x=X)["output"].detach(), atol=1e-5)
