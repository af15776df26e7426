"""The model's weights, to and from a file."""

from __future__ import annotations

import tensorflow as tf

from codegen.templates.shared.blocks.gathering import (
    Patterns,
    WeightFiles,
    WeightSelection,
    gather_weights,
)
from codegen.templates.shared.blocks.npz import open_npz, write_npz


def save_npz(
    path: str,
    parameters: dict[str, tf.Variable],
    only: Patterns = None,
    skip: Patterns = None,
) -> None:
    def array(name: str) -> object:
        # A user's module may count in whole numbers.
        return tf.cast(parameters[name], tf.float32).numpy()

    write_npz(path, WeightSelection(only, skip).to_save(path, parameters), array)


def load_files(
    files: WeightFiles,
    parameters: dict[str, tf.Variable],
    only: Patterns = None,
    skip: Patterns = None,
    allow_others: bool = False,
) -> None:
    shapes = {name: tuple(weight.shape) for name, weight in parameters.items()}
    arrays = gather_weights(
        files, open_npz, shapes, only, skip, allow_others=allow_others
    )
    for name, array in arrays.items():
        parameters[name].assign(tf.cast(array, parameters[name].dtype))
