"""Moves weights between a RETURNN checkpoint of a config and arrays by weight path.

Unlike the rest of this package, it needs NumPy and TensorFlow. It does not need RETURNN.
"""

from __future__ import annotations

import os
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from codegen.files import replace_files
from codegen.returnn.target.variables import Variable
from codegen.running.arrays import Arrays, too_large_for_float32
from codegen.running.errors import RunError

# The index is last, because a checkpoint exists as soon as that does.
_SUFFIXES = (".data-00000-of-00001", ".meta", ".index")


def prefix_of(path: Path) -> str:
    """What TensorFlow calls a checkpoint, given that or one of its files."""
    return str(path.with_suffix("") if path.suffix in _SUFFIXES else path)


def read_checkpoint(
    prefix: str, variables: Mapping[str, Variable], optional: Collection[str] = ()
) -> Arrays:
    """The weights by path. Other variables, such as an optimiser's, are left alone."""
    if not os.path.isfile(f"{prefix}.index"):
        raise RunError(f"there is no checkpoint {prefix}: {prefix}.index is missing")
    try:
        reader = tf.train.load_checkpoint(os.path.abspath(prefix))
        found = {
            path: np.asarray(reader.get_tensor(variable.name))
            for path, variable in variables.items()
            if reader.has_tensor(variable.name)
        }
    except (tf.errors.OpError, ValueError, RuntimeError, IndexError) as error:
        raise RunError(f"cannot read {prefix}: {error}") from error
    problems = [
        f"{path} is missing: there is no variable {variables[path].name}"
        for path in variables.keys() - found.keys() - set(optional)
    ]
    if variables and not found:
        raise RunError(
            f"{prefix} has none of this spec's variables; for a checkpoint of a config "
            "that netgen did not write, use `netgen import --checkpoint`"
        )
    _refuse(prefix, problems + _misfits(found, variables))
    return {
        path: _reordered(x, np.argsort(variables[path].order))
        for path, x in found.items()
    }


def write_checkpoint(
    prefix: str, variables: Mapping[str, Variable], weights: Arrays, origin: Path
) -> None:
    """Writes a checkpoint at step 0. `origin` is where the weights are from."""
    problems = [f"{path} is missing" for path in variables.keys() - weights.keys()]
    problems += [
        f"{path} is not in the model" for path in weights.keys() - variables.keys()
    ]
    _refuse(origin, problems + _misfits(weights, variables))
    tensors = {
        variable.name: _reordered(weights[path], variable.order)
        for path, variable in variables.items()
    }
    tensors["global_step"] = np.zeros((), np.int64)
    try:
        with tempfile.TemporaryDirectory(dir=Path(prefix).absolute().parent) as folder:
            tf.raw_ops.SaveV2(
                prefix=f"{folder}/draft",
                tensor_names=list(tensors),
                shape_and_slices=[""] * len(tensors),
                tensors=list(tensors.values()),
            )
            Path(folder, "draft.meta").touch()  # RETURNN and i6_core look for this
            contents = {
                Path(prefix + suffix): Path(folder, f"draft{suffix}").read_bytes()
                for suffix in _SUFFIXES
            }
        replace_files(contents)
    except OSError as error:
        raise RunError(f"cannot write {prefix}: {error.strerror}") from error
    except tf.errors.OpError as error:
        raise RunError(f"cannot write {prefix}: {error.message}") from error


def _misfits(weights: Arrays, variables: Mapping[str, Variable]) -> list[str]:
    return too_large_for_float32(weights) + [
        f"{path} has shape {x.shape}, not {variables[path].shape}"
        for path, x in weights.items()
        if path in variables and x.shape != variables[path].shape
    ]


def _refuse(origin: object, problems: list[str]) -> None:
    if problems:
        raise RunError(
            "\n  ".join([f"{origin} does not fit the spec:", *sorted(problems)])
        )


def _reordered(x: Any, order: Any) -> Any:
    if len(order):
        parts = np.split(x, len(order), axis=-1)
        x = np.concatenate([parts[place] for place in order], axis=-1)
    return x.astype(np.float32)
