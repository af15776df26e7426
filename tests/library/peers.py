"""Gives a spec the weights of a PyTorch module that someone else wrote."""

import re

import numpy as np
import torch

from tests.helpers.models import build


def randomized(module):
    torch.manual_seed(0)
    for name, x in module.state_dict().items():
        if x.is_floating_point():
            x.uniform_(0.5, 1) if name.endswith("running_var") else x.normal_(0, 0.3)
    return module.eval().requires_grad_(False)


def renamed(state, renames):
    """A new name with `|`, such as `query|key`, cuts a tensor into those parts."""
    found = {}
    for key, x in state.items():
        for old, new in renames.items():
            key = re.sub(old, new, key)
        fused = re.search(r"\w+(\|\w+)+", key)
        names = fused[0].split("|") if fused else []
        for name, part in zip(names, x.chunk(len(names)) if names else (), strict=True):
            found[key.replace(fused[0], name)] = part
        if not fused and "num_batches" not in key:
            found[key] = x
    return found


def assert_both_targets_give(expected, spec, state, folder, **sequences):
    """`sequences` are single ones: i6_models lets padding leak through convolutions."""
    model = build(spec, target="torch").Model().eval().requires_grad_(False)
    model.load_state_dict(state)
    model.save_weights(folder / "weights.npz")
    other = build(spec).Model()
    other.load_weights(folder / "weights.npz")
    inputs = {name: x.numpy() for name, x in sequences.items()}
    inputs |= {f"{name}_lens": np.int32([x.shape[1]]) for name, x in sequences.items()}
    for each in model, other:
        np.testing.assert_allclose(each(**inputs)["output"], expected, 1e-4, 1e-4)
