"""Gives a spec the weights of a PyTorch module that someone else wrote."""

import textwrap

import numpy as np
import torch

from codegen.commands.main import main
from tests.helpers.models import build


def randomized(module):
    torch.manual_seed(0)
    for name, x in module.state_dict().items():
        if x.is_floating_point():
            x.uniform_(0.5, 1) if name.endswith("running_var") else x.normal_(0, 0.3)
    return module.eval().requires_grad_(False)


def mapped(spec, state, weight_map, folder, prefix=""):
    """The weights file that a shipped map makes of their `state_dict`, and takes back."""
    file, theirs, ours = (folder / x for x in ("spec.yaml", "theirs.pt", "ours.npz"))
    file.write_text(textwrap.dedent(spec))
    torch.save({prefix + key: x for key, x in state.items()}, theirs)
    for pair in (theirs, ours), (ours, theirs), (theirs, ours):
        command = ["convert", file, *pair, "--map", f"netgen:{weight_map}"]
        assert main(list(map(str, command))) == 0
    return ours


def assert_both_targets_give(expected, spec, weights, **sequences):
    """`sequences` are single ones: i6_models lets padding leak through convolutions."""
    model = build(spec, target="torch").Model().eval().requires_grad_(False)
    other = build(spec).Model()
    inputs = {name: x.numpy() for name, x in sequences.items()}
    inputs |= {f"{name}_lens": np.int32([x.shape[1]]) for name, x in sequences.items()}
    for each in model, other:
        if weights:
            each.load_weights(weights)
        np.testing.assert_allclose(each(**inputs)["output"], expected, 1e-4, 1e-4)
