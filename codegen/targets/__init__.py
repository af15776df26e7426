"""The back ends. Each is imported only when it is asked for."""

from __future__ import annotations

import pkgutil

from codegen.checkout import locate_templates
from codegen.ir.hashing import CanonicalForm
from codegen.ir.nodes import Graph

_RENDERERS = {
    "tensorflow": "codegen.targets.tensorflow:render",
    "torch": "codegen.targets.torch:render",
    "returnn": "codegen.returnn.target:render",
    "returnn-torch": "codegen.targets.engines:RETURNN_TORCH.render",
    "minireturnn": "codegen.targets.engines:MINIRETURNN.render",
}
TARGETS = tuple(_RENDERERS)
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
    source: str = pkgutil.resolve_name(_RENDERERS[target])(graph, canonical, **settings)
    return source
