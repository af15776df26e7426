"""What the first lines of a generated file say."""

from __future__ import annotations

import shlex
from pathlib import PurePath

from codegen.diagnostics import printable
from codegen.ir.nodes import Graph


def spec_flags(
    graph: Graph, stream: str | None = None, precision: str = ""
) -> list[str]:
    """Each flag that changes results or methods, as a shell takes it, and safe in a comment."""
    flags = [("--set", f"{n}={v}") for n, v in sorted(graph.spec.overrides.items())]
    flags += [("--only", part) for part in graph.parts]
    flags += [("--stream", stream)] if stream else []
    flags += [("--precision", precision)] if precision else []
    return [printable(shlex.join(flag)) for flag in flags]


def spec_name(graph: Graph) -> str:
    """The file's name, safe in the first line, where Python obeys a `coding:`."""
    name = printable(PurePath(graph.spec.position.source.name).name)
    return name.replace("coding:", "coding :").replace("coding=", "coding =")
