"""What the first lines of a generated file say."""

from __future__ import annotations

import shlex

from codegen.graph import Graph


def override_flags(graph: Graph) -> list[str]:
    """The arguments of `--set`, as a shell takes them, and each safe in a comment."""
    flags = (shlex.quote(f"{n}={v}") for n, v in sorted(graph.spec.overrides.items()))
    return ["".join(c if c.isprintable() else ascii(c)[1:-1] for c in f) for f in flags]
