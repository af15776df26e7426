"""The back ends. Each is imported only when it is asked for."""

from __future__ import annotations

import importlib

from codegen.checkout import locate_templates
from codegen.ir.hashing import CanonicalForm
from codegen.ir.nodes import Graph

_PACKAGES = {
    "tensorflow": "codegen.targets.tensorflow",
    "torch": "codegen.targets.torch",
    "returnn": "codegen.returnn.target",
}
TARGETS = tuple(_PACKAGES)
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
    package = importlib.import_module(_PACKAGES[target])
    source: str = package.render(graph, canonical, **settings)
    return source
