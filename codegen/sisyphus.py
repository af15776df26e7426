"""The Sisyphus job. Its id holds this module's name and the class's, so both are frozen."""

# Sisyphus is on no registry, so mypy cannot see it.
# mypy: allow-subclassing-any, disable-error-code="import-not-found"

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from sisyphus import Job, Task, tk
from sisyphus.delayed_ops import DelayedBase
from sisyphus.hash import sis_hash_helper

from codegen.jobs.identity import Snapshot, hash_of_produced, placeholder, snapshot
from codegen.jobs.rendering import checked_snapshot, render_snapshot

__all__ = ["RenderNetworkJob"]

# Sisyphus calls `hash` and then, for a new id, the constructor, from many threads. This
# hands over what each thread has hashed, so that the spec is read once.
_hashed: ContextVar[Snapshot] = ContextVar("hashed")


class RenderNetworkJob(Job):
    """Renders a spec. Its id comes from the model hash, the target and `xla` alone.

    Args:
        spec: A file name, a `tk.Path` or a mapping.
        params: Values for params and declared dims. They may be delayed.
        target: The back end.
        xla: Whether to write the forms that are fast under `jit_compile`.

    Attributes:
        out_model: The generated module.
        out_spec: The spec in one file, with these params as its own.
        out_hash: The model hash, as a `tk.Variable`.
    """

    def __init__(
        self,
        spec: str | os.PathLike[str] | tk.Path | Mapping[str, Any],
        params: Mapping[str, object] | None = None,
        target: str = "tensorflow",
        *,
        xla: bool = False,
    ) -> None:
        self.produced_spec: Any = spec if _is_produced(spec) else None
        self.snapshot = None if _is_produced(spec) else _hashed.get().text
        self.params = dict(params or {})
        self.target, self.xla = target, xla
        self.out_model = self.output_path("model.py")
        self.out_spec = self.output_path("spec.yaml")
        self.out_hash = self.output_var("hash")

    @classmethod
    def hash(cls, parsed_args: dict[str, Any]) -> str:
        spec, target = parsed_args["spec"], parsed_args["target"]
        xla = parsed_args.get("xla", False)
        params = _map_delayed(parsed_args["params"] or {}, _placeholder)
        if _is_produced(spec):
            return hash_of_produced(_placeholder(spec), params, target, xla)
        source = spec.get_path() if isinstance(spec, tk.Path) else spec
        _hashed.set(snapshot(source, params, target, xla))
        return _hashed.get().job_hash

    def tasks(self) -> Iterator[Task]:
        yield Task("run", resume="run", mini_task=True)

    def run(self) -> None:
        params = _map_delayed(self.params, lambda value: value.get())
        text = self.snapshot
        if self.produced_spec is not None:
            text = checked_snapshot(self.produced_spec.get(), params)
        assert text is not None
        files = Path(self.out_spec.get_path()), Path(self.out_model.get_path())
        self.out_hash.set(render_snapshot(text, params, self.target, *files, self.xla))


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
