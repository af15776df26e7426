"""A generated PyTorch model behind the interface of the TensorFlow one, on NumPy arrays.

It runs on a GPU if there is one.
"""

import tempfile
from pathlib import Path

import numpy as np
import torch

from tests.helpers.models import build

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
torch.set_num_threads(1)  # the tests run in several processes
torch.backends.cudnn.allow_tf32 = False


def as_arrays(tensors):
    return {name: x.detach().cpu().numpy() for name, x in tensors.items()}


def as_tensors(arguments, device=DEVICE):
    return {
        name: torch.tensor(np.array(x), device=device) for name, x in arguments.items()
    }


class TorchModel:
    """`weights`, by path, reach it through a weights file."""

    def __init__(self, spec, weights=None, params=None, **render_options):
        generated = build(spec, params, target="torch", **render_options)
        self.module = generated.Model().to(DEVICE)
        if weights:
            with tempfile.TemporaryDirectory() as folder:
                np.savez(
                    Path(folder, "w.npz"),
                    **{p: np.asarray(w) for p, w in weights.items()},
                )
                self.module.load_weights(Path(folder, "w.npz"))

    def __call__(self, training=False, **inputs):
        return as_arrays(self.module.train(training)(**inputs))

    def search(self, **inputs):
        return as_arrays(self.module.search(**inputs))

    def weights(self):
        return as_arrays({p: w.as_stored() for p, w in self.module._weights.items()})

    def results(self, arguments, training=False, call=True, losses=True):
        """The outputs and each loss's total and count, as tensors, and the inputs."""
        inputs, found = as_tensors(arguments), {}
        for x in inputs.values():
            x.requires_grad_(x.is_floating_point())
        self.module.train(training)
        if call:
            found |= self.module(**inputs)
        if losses and hasattr(self.module, "losses"):
            for name, loss in self.module.losses(**inputs).items():
                found |= {f"{name} total": loss.total, f"{name} count": loss.count}
        return found, inputs

    def gradients(self, terms, inputs):
        """Of the sum of `terms`: by the inputs that are floats, and by the weights."""
        self.module.zero_grad()
        if connected := [term.sum() for term in terms if term.requires_grad]:
            sum(connected).backward()

        def slope(x):
            return torch.zeros_like(x) if x.grad is None else x.grad

        by_weight = {
            path: slope(w.tensor).movedim(tuple(range(len(w.axes))), w.axes)
            for path, w in self.module._weights.items()
            if w.tensor.requires_grad
        }
        by_input = {name: slope(x) for name, x in inputs.items() if x.requires_grad}
        return as_arrays(by_input), as_arrays(by_weight)
