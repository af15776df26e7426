"""Imports generated source, and runs its model."""

import inspect
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from codegen.diagnostics import quoted_list
from codegen.running.arrays import Arrays, RunError


def run_once(
    source: str,
    folder: Path,
    batch: Arrays,
    weights: Path | None,
    beam_size: int | None,
) -> Arrays:
    """The results of a search with `beam_size`, or without one those of a call.

    The source finds its imports as if it were a script in `folder`.
    """
    import tensorflow as tf

    options = {"beam_size": beam_size} if beam_size else {}
    sys.path.insert(0, str(folder))
    try:
        model = _import(source).Model()
        method = model.search if beam_size else model.__call__
        _check_complete(method, batch | options)
        if weights:
            model.load_weights(str(weights))
        return {name: np.asarray(x) for name, x in method(**batch, **options).items()}
    except ValueError as error:
        raise RunError(str(error)) from error
    except tf.errors.OpError as error:
        raise RunError(error.message) from error
    finally:
        sys.path.remove(str(folder))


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
