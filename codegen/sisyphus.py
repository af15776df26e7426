"""The Sisyphus jobs. An id holds this module's name and the class's, so both are frozen."""

# Sisyphus is on no registry, so mypy cannot see it.
# mypy: allow-subclassing-any, disable-error-code="import-not-found"

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeAlias

from sisyphus import Job, Task, tk
from sisyphus.delayed_ops import DelayedBase
from sisyphus.hash import sis_hash_helper

from codegen.export.formats import exported_parts, is_file
from codegen.jobs.identity import (
    Snapshot,
    export_hash,
    hash_of_produced,
    placeholder,
    snapshot,
)
from codegen.jobs.rendering import checked_snapshot, load_snapshot
from codegen.network import Network
from codegen.parts import Only, Parts, named_parts

__all__ = ["ExportNetworkJob", "RenderNetworkJob"]

SpecArgument: TypeAlias = str | os.PathLike[str] | tk.Path | Mapping[str, Any]

# Sisyphus calls `hash` and then, for a new id, the constructor, from many threads. This
# hands over what each thread has hashed, so that the spec is read once.
_hashed: ContextVar[Snapshot] = ContextVar("hashed")


class _SpecJob(Job):
    """Keeps the spec as it was when the job got its id."""

    # A job that was stored by the first release has neither.
    parts: Parts = ()
    stream: str | None = None

    def _keep(
        self, spec: SpecArgument, params: Mapping[str, object] | None, parts: Parts
    ) -> None:
        self.produced_spec: Any = spec if _is_produced(spec) else None
        self.snapshot = None if _is_produced(spec) else _hashed.get().text
        self.params = dict(params or {})
        self.parts = parts

    @staticmethod
    def _spec_hash(arguments: dict[str, Any], target: str, parts: Parts) -> str:
        spec, xla = arguments["spec"], arguments.get("xla", False)
        params = _map_delayed(arguments["params"] or {}, _placeholder)
        precision = arguments.get("precision", "float32")
        settings = target, xla, parts, arguments.get("stream"), precision
        if _is_produced(spec):
            return hash_of_produced(_placeholder(spec), params, *settings)
        source = spec.get_path() if isinstance(spec, tk.Path) else spec
        _hashed.set(snapshot(source, params, *settings))
        return _hashed.get().job_hash

    def _network(self, spec_file: tk.Path) -> Network:
        """Also writes the self-contained spec."""
        params = _map_delayed(self.params, lambda value: value.get())
        text = self.snapshot
        if self.produced_spec is not None:
            text = checked_snapshot(self.produced_spec.get(), params)
        assert text is not None
        return load_snapshot(text, params, Path(spec_file.get_path()), self.parts)


class RenderNetworkJob(_SpecJob):
    """Renders a spec. Its id comes from the model hash and these settings alone.

    Args:
        spec: A file name, a `tk.Path` or a mapping.
        params: Values for params and declared dims. They may be delayed.
        target: The back end.
        xla: Whether to write the forms that are fast under `jit_compile`.
        only: The part or the parts to keep, such as "losses". The hash is theirs.
        stream: A dim that the model can also take chunk by chunk.
        precision: What TensorFlow multiplies in: "float32" or "bfloat16".

    Attributes:
        out_model: The generated module.
        out_spec: The spec in one file, with these params as its own.
        out_hash: The model hash, as a `tk.Variable`.
    """

    # A job that was stored by the first release has none.
    precision: str = "float32"

    def __init__(
        self,
        spec: SpecArgument,
        params: Mapping[str, object] | None = None,
        target: str = "tensorflow",
        *,
        xla: bool = False,
        only: Only = None,
        stream: str | None = None,
        precision: str = "float32",
    ) -> None:
        self._keep(spec, params, named_parts(only))
        self.target, self.xla, self.stream = target, xla, stream
        self.precision = precision
        self.out_model = self.output_path("model.py")
        self.out_spec = self.output_path("spec.yaml")
        self.out_hash = self.output_var("hash")

    @classmethod
    def hash(cls, parsed_args: dict[str, Any]) -> str:
        parts = named_parts(parsed_args.get("only"))
        return cls._spec_hash(parsed_args, parsed_args["target"], parts)

    def tasks(self) -> Iterator[Task]:
        yield Task("run", resume="run", mini_task=True)

    def run(self) -> None:
        network = self._network(self.out_spec)
        source = network.render(
            self.target, xla=self.xla, stream=self.stream, precision=self.precision
        )
        Path(self.out_model.get_path()).write_text(source, encoding="utf-8")
        self.out_hash.set(network.hash)


class ExportNetworkJob(_SpecJob):
    """Exports a model. Its id comes from the exported part's hash, format and weights.

    Args:
        spec: As for `RenderNetworkJob`, like `params`, `only` and `stream`.
        weights: A `tk.Path` or a checkpoint of i6_core, or a list as in `load_weights`.
        format: "onnx", "rasr" or "savedmodel".

    Attributes:
        out_model: The file model.onnx, or for a stream and the other formats a folder.
        out_spec: The spec in one file, with these params as its own.
        rqmt: What the task asks the cluster for.
    """

    def __init__(
        self,
        spec: SpecArgument,
        weights: Any,
        params: Mapping[str, object] | None = None,
        *,
        format: str = "onnx",
        only: Only = None,
        stream: str | None = None,
    ) -> None:
        self._keep(spec, params, exported_parts(format, only, stream))
        self.stream = stream
        self.weights, self.format = _weight_files(weights), format
        self.out_model = self.output_path(
            "model.onnx" if is_file(format, stream) else "model"
        )
        self.out_spec = self.output_path("spec.yaml")
        self.rqmt = {"cpu": 2, "mem": 8, "time": 1}

    @classmethod
    def hash(cls, parsed_args: dict[str, Any]) -> str:
        format = parsed_args["format"]
        parts = exported_parts(format, parsed_args["only"], parsed_args["stream"])
        files = [
            (sis_hash_helper(file), moves)
            for file, moves in _weight_files(parsed_args["weights"])
        ]
        return export_hash(cls._spec_hash(parsed_args, "torch", parts), format, files)

    def tasks(self) -> Iterator[Task]:
        yield Task("run", resume="run", rqmt=self.rqmt)

    def run(self) -> None:
        from codegen.export.writing import export

        files = [(Path(file.get_path()), moves) for file, moves in self.weights]
        path = Path(self.out_model.get_path())
        network = self._network(self.out_spec)
        export(network, files, path, self.format, logging.warning, self.stream)


def _weight_files(weights: Any) -> list[tuple[tk.Path, dict[str, str]]]:
    files = []
    for item in weights if isinstance(weights, list) else [weights]:
        file, moves = item if isinstance(item, tuple) else (item, {"": ""})
        if not isinstance(file, tk.Path):
            file = getattr(file, "index_path", None) or getattr(file, "path", None)
        if not isinstance(file, tk.Path) or not isinstance(moves, dict):
            raise TypeError(
                "`weights` takes a tk.Path, a checkpoint of i6_core, or a list of those "
                f"and of pairs such as (path, {{'lm': 'decoder.lm'}}), not {item!r}"
            )
        files.append((file, moves))
    return files


def _is_produced(spec: object) -> bool:
    if isinstance(spec, tk.Path):
        return spec.creator is not None
    return isinstance(spec, DelayedBase)


def _placeholder(value: DelayedBase) -> Any:
    return placeholder(sis_hash_helper(value))


def _map_delayed(value: Any, function: Callable[[DelayedBase], object]) -> Any:
    if isinstance(value, Mapping):
        return {name: _map_delayed(item, function) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_map_delayed(item, function) for item in value]
    return function(value) if isinstance(value, DelayedBase) else value
