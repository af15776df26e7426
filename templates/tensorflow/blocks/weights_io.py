"""The model's weights, to and from a file."""

from __future__ import annotations

import tensorflow as tf

from codegen.templates.shared.blocks.gathering import WeightFiles, gather_weights
from codegen.templates.shared.blocks.npz import open_npz, write_npz


def save_npz(path: str, parameters: dict[str, tf.Variable]) -> None:
    write_npz(path, parameters, lambda name: parameters[name].numpy())


def load_files(
    files: WeightFiles,
    parameters: dict[str, tf.Variable],
    only: str | list[str] | None = None,
    allow_others: bool = False,
) -> None:
    shapes = {name: tuple(weight.shape) for name, weight in parameters.items()}
    arrays = gather_weights(files, open_npz, shapes, only, allow_others=allow_others)
    for name, array in arrays.items():
        parameters[name].assign(array)
