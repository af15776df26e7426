"""The model's weights, to and from a file."""

from __future__ import annotations

import tensorflow as tf

from codegen.templates.shared.blocks.npz import read_npz, write_npz


def save_npz(path: str, parameters: dict[str, tf.Variable]) -> None:
    write_npz(path, parameters, lambda name: parameters[name].numpy())


def load_npz(
    path: str, parameters: dict[str, tf.Variable], only: str | list[str] | None = None
) -> None:
    shapes = {name: tuple(weight.shape) for name, weight in parameters.items()}
    for name, array in read_npz(path, shapes, only).items():
        parameters[name].assign(array)
