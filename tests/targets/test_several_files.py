"""`load_weights` from several files that together hold each weight."""

import numpy as np
import pytest

from tests.helpers.models import build, each_target

SPEC = """
inputs: {x: {shape: [batch, 2]}}
network:
  hidden: {class: linear, from: x, out_dim: 2}
  forward:
    class: subnetwork
    from: hidden
    inputs: [h]
    network:
      lm: {class: linear, from: h, out_dim: 2}
      output: {class: layer_norm, from: lm}
outputs: [forward]
"""
RNG = np.random.default_rng(0)


def arrays(*paths):
    sizes = {path: [2, 2] if path.endswith("weight") else [2] for path in paths}
    return {path: RNG.normal(size=size).astype("f") for path, size in sizes.items()}


MAIN = arrays(
    "hidden.weight", "hidden.bias", "forward.output.scale", "forward.output.bias"
)
# Trained apart, so one of its layers is called like one of the model's.
LM = arrays("hidden.weight", "hidden.bias", "other.bias")
MOVED = ("lm.npz", {"hidden": "forward.lm"})
WHOLE = MAIN | {
    "forward.lm.weight": LM["hidden.weight"],
    "forward.lm.bias": LM["hidden.bias"],
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("main.npz", **MAIN)
    np.savez("lm.npz", **LM)


def weights_of(model):
    model.save_weights("saved.npz")
    return dict(np.load("saved.npz"))


@each_target
@pytest.mark.parametrize(
    "given", [["main.npz", MOVED], (MOVED, "main.npz"), ["main.npz", MOVED, "main.npz"]]
)
def test_files_that_together_hold_each_weight(target, given):
    model = build(SPEC, target=target).Model()
    model.load_weights(given)
    np.testing.assert_equal(weights_of(model), WHOLE)


@each_target
def test_one_moved_file_with_only(target):
    model = build(SPEC, target=target).Model()
    model.load_weights(MOVED, only="forward.lm")
    np.testing.assert_equal(weights_of(model)["forward.lm.bias"], LM["hidden.bias"])


@each_target
@pytest.mark.parametrize(
    "given, message",
    [
        (["main.npz"], "forward.lm.bias is missing"),
        (["main.npz", "lm.npz"], "hidden.bias is in two files, with different values"),
        (["main.npz", "lm.npz"], "other.bias is not in the model"),
        (
            ["main.npz", ("lm.npz", {"hiden": "x"})],
            "lm.npz: it has nothing under hiden",
        ),
        ([("lm.npz", {"hidden": "x", "other": "x"})], "would be x.bias"),
        ([], "empty list"),
    ],
)
def test_nothing_is_loaded_unless_all_fits(target, given, message):
    model = build(SPEC, target=target).Model()
    before = weights_of(model)
    with pytest.raises(ValueError, match=message):
        model.load_weights(given)
    np.testing.assert_equal(weights_of(model), before)


def test_pytorch_takes_checkpoints_among_them():
    import torch

    model = build(SPEC, target="torch").Model()
    state = {"net.weight": torch.tensor(LM["hidden.weight"]).T}
    state["net.bias"] = torch.tensor(LM["hidden.bias"])
    torch.save({"model": state, "effective_learning_rate": np.float64(1)}, "lm.pt")
    model.load_weights(["main.npz", ("lm.pt", {"net": "forward.lm"})])
    np.testing.assert_equal(weights_of(model), WHOLE)

    torch.save(state | {"net.bias": state["net.bias"].to(torch.int8)}, "quantised.pt")
    with pytest.raises(ValueError, match="holds int8"):
        model.load_weights(["main.npz", ("quantised.pt", {"net": "forward.lm"})])

    with pytest.raises(ValueError, match="lm.pt: it is PyTorch's; `netgen convert`"):
        build(SPEC).Model().load_weights("lm.pt")
