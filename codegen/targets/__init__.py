"""Pass 3: one package for each back end, imported only when it is asked for."""

from __future__ import annotations

import importlib

from codegen.checkout import locate_templates
from codegen.graph import Graph
from codegen.hashing import CanonicalForm

TARGETS = ("tensorflow", "returnn")
# Those whose output `xla` changes.
XLA_TARGETS = ("tensorflow",)


def check_target(target: str) -> None:
    if target not in TARGETS:
        raise ValueError(
            f"unknown target {target!r}; the targets are {', '.join(TARGETS)}"
        )


def render(
    graph: Graph, canonical: CanonicalForm, target: str, **settings: bool
) -> str:
    check_target(target)
    locate_templates()
    package = importlib.import_module(f"{__name__}.{target}")
    source: str = package.render(graph, canonical, **settings)
    return source
