"""From a file or its bytes to a whole spec."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from codegen.diagnostics import Position, Source
from codegen.spec.files import parse_main_file, read_bytes
from codegen.spec.includes import with_includes
from codegen.spec.overrides import with_overrides
from codegen.spec.syntax import Spec


def read_spec(
    path: str | os.PathLike[str], overrides: Mapping[str, object] | None = None
) -> Spec:
    """Reads the spec at `path`, with its includes. See `parse_spec`."""
    name = os.fspath(path)
    data = read_bytes(Path(name), Position(Source(name)))
    return parse_spec(data, name, Path(name).parent, overrides)


def parse_spec(
    data: bytes, name: str, folder: Path, overrides: Mapping[str, object] | None = None
) -> Spec:
    """Reads a spec that messages call `name`, and whose includes start at `folder`.

    Each override replaces a param or a declared dim; a `str` is read as YAML text is.
    A mistake that leaves the rest readable goes to `Spec.problems`, so that later
    passes can add theirs. Any other raises `SpecError`.
    """
    spec, definitions = parse_main_file(data, name)
    spec = with_includes(spec, definitions, folder / Path(name).name)
    return with_overrides(spec, overrides) if overrides else spec
