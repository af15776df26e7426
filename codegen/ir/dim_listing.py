"""Every dim of a network by its path."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from codegen.dims import BATCH, Dim
from codegen.ir.nodes import Graph, Node, Scope
from codegen.ir.reachability import reach


def list_dims(graph: Graph) -> list[Dim]:
    """The spec's own dims, then those of the used layers, each group by path."""
    nodes = reach([*graph.inputs.values(), *graph.roots])
    scopes = {scope for node in nodes for scope in node.scope.outwards()}
    dims = {dim.path: dim for dim, _ in dims_with_makers(graph, scopes, nodes)}
    return [BATCH, *sorted(dims.values(), key=_listing_order)]


def dims_with_makers(
    graph: Graph, scopes: Iterable[Scope], nodes: Iterable[Node]
) -> Iterator[tuple[Dim, Node | None]]:
    """Each declared or made dim, with the node that made it."""
    for scope in (graph.root, *(scope for scope in scopes if scope.module)):
        for dim in sorted(scope.environment.declared_dims(), key=str):
            yield dim, None
    for node in nodes:
        for made in node.facts.made if node.settled else ():
            yield made.dim, node


def _listing_order(dim: Dim) -> tuple[bool, list[str]]:
    parts = dim.path.split(".")
    return len(parts) > 1, [p.zfill(9) if p.isdecimal() else p for p in parts]
