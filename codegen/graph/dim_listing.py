"""Every dim of a network by its path, and the check that no two share a name."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Iterator

from codegen.diagnostics import Mistake
from codegen.dims import BATCH, Dim
from codegen.dims.formula import of_atom
from codegen.graph.nodes import Graph, Node, Scope
from codegen.graph.order import reach
from codegen.graph.report import Report


def list_dims(graph: Graph) -> list[Dim]:
    """The spec's own dims, then those of the used layers, each group by path."""
    nodes = reach([*graph.inputs.values(), *graph.roots])
    scopes = {scope for node in nodes for scope in node.scope.outwards()}
    dims = {dim.path: dim for dim, _ in _dims(graph, scopes, nodes)}
    return [BATCH, *sorted(dims.values(), key=_listing_order)]


def check_dim_names(graph: Graph, report: Report) -> None:
    """Reports dims that differ in path or value, but have one identifier."""
    first: dict[str, tuple[Dim, Node | None]] = {}
    for dim, maker in _dims(graph, graph.scopes, graph.nodes):
        name = unicodedata.normalize("NFKC", dim.identifier)
        other, other_maker = first.setdefault(name, (dim, maker))
        if other.path != dim.path:
            message = (
                f"the dims `{dim}` and `{other}` both have the identifier `{name}`"
            )
            hint = "rename one of the layers or dims"
        elif _conflict(dim, maker, other, other_maker):
            message = f"two different dims would both be called `{dim}`"
            hint = "give one of the two a layer of its own, with another name"
        else:
            continue
        mistake = Mistake(
            message, hint=hint, notes=(f"the other is at {other.position}",)
        )
        scope = maker.scope if maker else None
        report.add(mistake, dim.position or graph.spec.position, scope)


def _conflict(dim: Dim, maker: Node | None, other: Dim, rival: Node | None) -> bool:
    # The results of one loop or branch each announce the dims that leave it.
    if maker is rival or any(node and node.leaves for node in (maker, rival)):
        return False
    if dim.is_static:
        return dim.size != other.size
    has_own_lengths = dim.formula == of_atom(("length", dim.path))
    return has_own_lengths or dim.formula != other.formula


def _dims(
    graph: Graph, scopes: Iterable[Scope], nodes: Iterable[Node]
) -> Iterator[tuple[Dim, Node | None]]:
    """Each declared or made dim, with the node that made it."""
    for scope in (graph.root, *(scope for scope in scopes if scope.module)):
        for dim in sorted(scope.environment.declared_dims(), key=str):
            yield dim, None
    for node in nodes:
        for made in node.rule.made if node.rule else ():
            yield made.dim, node


def _listing_order(dim: Dim) -> tuple[bool, list[str]]:
    parts = dim.path.split(".")
    return len(parts) > 1, [p.zfill(9) if p.isdecimal() else p for p in parts]
