"""Imports generated source, and runs its model."""

import inspect
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any

import numpy as np

from codegen.diagnostics import SpecError, quoted_list
from codegen.ir.nodes import Graph
from codegen.ir.reachability import reach
from codegen.network import Network
from codegen.running.arrays import Arrays, as_npz
from codegen.running.errors import RunError

_GENERATED = "<generated>"


def run_once(
    network: Network,
    target: str,
    method: str,
    arguments: Mapping[str, object],
    weights: Arrays | None,
) -> Arrays:
    """The results of the `method` "call", "search" or "losses", outside training."""
    generated = generated_module(network, target)
    try:
        with (
            running_user_code(network._graph),
            _FRAMEWORKS[target](generated.Model) as (model, call),
        ):
            function = getattr(model, call if method == "call" else method)
            _check_complete(function, arguments)
            if weights:
                _load(model, weights)
            found = function(**arguments)
            if method == "losses":
                found = {
                    f"{name}_{part}": x
                    for name, loss in found.items()
                    for part, x in loss._asdict().items()
                }
            return {name: np.asarray(x.numpy()) for name, x in found.items()}
    except ValueError as error:
        raise RunError(str(error)) from error


def _load(model: Any, weights: Arrays) -> None:
    with TemporaryDirectory() as folder:
        path = Path(folder, "weights.npz")
        path.write_bytes(as_npz(weights))
        model.load_weights(str(path))


def weight_shapes(network: Network, target: str) -> dict[str, tuple[int, ...]]:
    """As the generated model has them."""
    with running_user_code(network._graph):
        model = generated_module(network, target).Model()
    if target == "tensorflow":
        return {path: tuple(x.shape) for path, x in model.parameters().items()}
    return {path: tuple(x.as_stored().shape) for path, x in model._weights.items()}


@contextmanager
def running_user_code(graph: Graph) -> Iterator[None]:
    """A failure in a model with `python` layers is most likely theirs, and no crash."""
    try:
        with _imports_beside(graph):
            yield
    except (RunError, SpecError, OSError, MemoryError, ValueError):
        raise
    except Exception as error:
        is_opaque = any(node.traits.is_opaque for node in reach(graph.roots))
        if not is_opaque:
            raise
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f", at {frame.filename}:{frame.lineno}" * (frame.filename != _GENERATED)
        reason = f"{type(error).__name__}: {error}"
        raise RunError(f"a `python` layer fails{place}: {reason}") from error


@contextmanager
def _imports_beside(graph: Graph) -> Iterator[None]:
    """Lets a user's code find its imports as a script beside the spec would."""
    folder = Path(graph.spec.position.source.name).parent
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))


@contextmanager
def _in_tensorflow(model_class: Any) -> Iterator[tuple[Any, str]]:
    """A model, and the name of the method that a call of it runs."""
    import tensorflow as tf

    try:
        model = model_class()
        yield model, "__call__"
    except tf.errors.OpError as error:
        raise RunError(error.message) from error


@contextmanager
def _in_torch(model_class: Any) -> Iterator[tuple[Any, str]]:
    import torch

    try:
        model = model_class().eval()
        with torch.no_grad():
            yield model, "forward"
    except RuntimeError as error:  # as for a tensor that is too large
        raise RunError(str(error)) from error


_FRAMEWORKS = {"tensorflow": _in_tensorflow, "torch": _in_torch}


def generated_module(network: Network, target: str) -> Any:
    return import_source(network.render(target), network._graph)


def import_source(source: str, graph: Graph) -> Any:
    module = ModuleType("generated")
    try:
        with _imports_beside(graph):
            exec(compile(source, _GENERATED, "exec"), vars(module))
    except ImportError as error:
        raise RunError(f"cannot import what a `python` layer names: {error}") from error
    return module


def _check_complete(method: Any, arguments: Mapping[str, object]) -> None:
    missing = [
        name
        for name, parameter in inspect.signature(method).parameters.items()
        if parameter.default is parameter.empty and name not in arguments
    ]
    if missing:
        raise RunError(f"the inputs lack {quoted_list(missing)}")
