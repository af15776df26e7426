"""Follows includes, and decides which definition of each name holds."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NoReturn, TypeVar

from codegen.diagnostics import Diagnostic, SpecError, did_you_mean, quoted_list
from codegen.spec import limits
from codegen.spec.collector import collector_paused
from codegen.spec.definitions import Definitions
from codegen.spec.document import Size
from codegen.spec.files import parse_included_file, read_bytes
from codegen.spec.nodes import Scalar
from codegen.spec.shipped import PREFIX, is_shipped, shipped_files
from codegen.spec.syntax import Entry, ModuleSpec, Spec

_Defined = TypeVar("_Defined", Entry, ModuleSpec)


@collector_paused()
def with_includes(spec: Spec, own: Definitions, path: Path) -> Spec:
    """Adds to `spec`, which stands at `path`, all that its includes define."""
    if not own.includes:
        return spec
    files = _IncludedFiles(own.size)
    files.visit(own, path, {os.path.realpath(path): spec.position.source.name})
    merged = replace(
        spec,
        params=files.merge("param", lambda file: file.params),
        dims=files.merge("dim", lambda file: file.dims),
        modules=files.merge("module", lambda file: file.modules),
        problems=(*spec.problems, *files.problems),
    )
    if files.conflicts:
        raise SpecError([*merged.problems, *files.conflicts])
    return merged


class _IncludedFiles:
    def __init__(self, size: Size) -> None:
        self._size = size
        self.problems: list[Diagnostic] = []
        self.conflicts: list[Diagnostic] = []
        self._by_real_path: dict[str, Definitions] = {}
        # Each file, after those that it includes, with all that it reaches.
        self._reached: dict[Definitions, set[Definitions]] = {}

    def visit(self, file: Definitions, path: Path, trail: Mapping[str, str]) -> None:
        """`trail` has the real path and the name of each file on the way here."""
        reached: set[Definitions] = set()
        for include in {each.text: each for each in file.includes}.values():
            included = self._include(include, path.parent / include.text, trail)
            reached |= {included, *self._reached[included]}
        self._reached[file] = reached

    def _include(
        self, include: Scalar, path: Path, trail: Mapping[str, str]
    ) -> Definitions:
        if not include.text.isprintable():
            _refuse(include, f"{include.text!a} cannot be the name of a file")
        name = os.path.normpath(path)
        if is_shipped(include.text):
            name, path = include.text, _shipped_file(include)
        elif not os.path.exists(path):
            _refuse_misspelt_library(include, path)
        real_path = os.path.realpath(path)
        if real_path in trail:
            cycle = list(trail.values())[list(trail).index(real_path) :]
            _refuse(include, "includes form a cycle: " + " -> ".join([*cycle, name]))
        if real_path not in self._by_real_path:
            if len(self._by_real_path) >= limits.MAX_INCLUDES:
                _refuse(
                    include, f"includes pass the limit of {limits.MAX_INCLUDES} files"
                )
            data = read_bytes(path, include.position)
            file, problems = parse_included_file(data, name, self._size)
            self._size = file.size
            self.problems += problems
            self._by_real_path[real_path] = file
            self.visit(file, path, {**trail, real_path: name})
        return self._by_real_path[real_path]

    def merge(
        self, kind: str, select: Callable[[Definitions], Mapping[str, _Defined]]
    ) -> dict[str, _Defined]:
        """Each name's one definition. A file overrides those that it reaches."""
        can_override = kind != "module"
        owners: dict[str, list[Definitions]] = {}
        for file, reached in self._reached.items():
            overridden = reached if can_override else set()
            for name in select(file):
                owners[name] = [f for f in owners.get(name, []) if f not in overridden]
                owners[name].append(file)
        merged = {name: select(files[0])[name] for name, files in owners.items()}
        hint = "rename one"
        if can_override:
            hint += ", or set it in a file that includes both"
        for name, files in owners.items():
            for rival in files[1:]:
                position = select(rival)[name].position
                message = f"the {kind} `{name}` is defined twice"
                note = f"it is also defined at {merged[name].position}"
                self.conflicts.append(Diagnostic(position, message, hint, (note,)))
        return merged


def _shipped_file(include: Scalar) -> Path:
    files = shipped_files()
    if include.text not in files:
        names = [name.removeprefix(PREFIX) for name in files]
        hint = did_you_mean(include.text.removeprefix(PREFIX), names)
        message = f"netgen's library has no `{include.text.removeprefix(PREFIX)}`"
        _refuse(include, message, hint or f"it has {quoted_list(names)}")
    return files[include.text]


def _refuse_misspelt_library(include: Scalar, path: Path) -> None:
    """For a file that does not exist, such as `netgen:llama.yaml` or `llama`."""
    meant = PREFIX + path.stem.lower().removeprefix(PREFIX)
    if meant in shipped_files():
        message = f"cannot read `{path}`: {os.strerror(errno.ENOENT)}"
        _refuse(include, message, f"for netgen's library, write `{meant}`")


def _refuse(include: Scalar, message: str, hint: str | None = None) -> NoReturn:
    raise SpecError([Diagnostic(include.position, message, hint)])
