"""The model's weights, to and from a file."""

import torch

from codegen.templates.shared.blocks.npz import read_npz, write_npz
from codegen.templates.torch.blocks.elementwise import widened
from codegen.templates.torch.blocks.parameters import Weight


def save_npz(path: str, weights: dict[str, Weight]) -> None:
    def array(name: str) -> object:
        return widened(weights[name].as_stored()).cpu().contiguous().numpy()

    write_npz(path, weights, array)


def load_npz(
    path: str, weights: dict[str, Weight], only: str | list[str] | None = None
) -> None:
    views = {name: weight.as_stored() for name, weight in weights.items()}
    shapes = {name: tuple(view.shape) for name, view in views.items()}
    is_double = any(view.dtype == torch.float64 for view in views.values())
    arrays = read_npz(path, shapes, only, "float64" if is_double else "float32")
    for name, array in arrays.items():
        views[name].copy_(torch.from_numpy(array))
