"""Imports generated source, and runs its model."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from codegen.diagnostics import quoted_list
from codegen.running.arrays import Arrays, RunError


def run_once(
    target: str,
    source: str,
    folder: Path,
    batch: Arrays,
    weights: Path | None,
    beam_size: int | None,
) -> Arrays:
    """The results of a search with `beam_size`, or without one those of a call.

    The source finds its imports as if it were a script in `folder`.
    """
    options = {"beam_size": beam_size} if beam_size else {}
    sys.path.insert(0, str(folder))
    try:
        with _FRAMEWORKS[target](_import(source).Model) as (model, call):
            method = model.search if beam_size else call
            _check_complete(method, batch | options)
            if weights:
                model.load_weights(str(weights))
            found = method(**batch, **options)
            return {name: np.asarray(x.numpy()) for name, x in found.items()}
    except ValueError as error:
        raise RunError(str(error)) from error
    finally:
        sys.path.remove(str(folder))


@contextmanager
def _in_tensorflow(model_class: Any) -> Iterator[tuple[Any, Any]]:
    """A model, and the method that a call of it runs."""
    import tensorflow as tf

    try:
        model = model_class()
        yield model, model.__call__
    except tf.errors.OpError as error:
        raise RunError(error.message) from error


@contextmanager
def _in_torch(model_class: Any) -> Iterator[tuple[Any, Any]]:
    import torch

    try:
        model = model_class().eval()
        with torch.no_grad():
            yield model, model.forward
    except RuntimeError as error:  # as for a tensor that is too large
        raise RunError(str(error)) from error


_FRAMEWORKS = {"tensorflow": _in_tensorflow, "torch": _in_torch}


def _import(source: str) -> Any:
    module = ModuleType("generated")
    try:
        exec(compile(source, "<generated>", "exec"), vars(module))
    except ImportError as error:
        raise RunError(f"cannot import what a `python` layer names: {error}") from error
    return module


def _check_complete(method: Any, arguments: dict[str, Any]) -> None:
    missing = [
        name
        for name, parameter in inspect.signature(method).parameters.items()
        if parameter.default is parameter.empty and name not in arguments
    ]
    if missing:
        raise RunError(f"the inputs lack {quoted_list(missing)}")
