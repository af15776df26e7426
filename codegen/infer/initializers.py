"""Carries out `initializers: torch`."""

from __future__ import annotations

from codegen.ir.nodes import Graph


def use_torch_initializers(graph: Graph) -> None:
    """Sets each initialiser that the spec leaves open."""
    for node in graph.nodes:
        if node.op and node.op.torch_initializers and node.inferred:
            defaults = node.op.torch_initializers(node.facts).items()
            unset = {name: x for name, x in defaults if name not in node.entries}
            node.settled = node.facts.with_options(**unset)
