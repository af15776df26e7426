"""Checks that no two dims share a name."""

from __future__ import annotations

import unicodedata

from codegen.diagnostics import Mistake
from codegen.dims import Dim
from codegen.dims.formula import of_atom
from codegen.ir.dim_listing import dims_with_makers
from codegen.ir.nodes import Graph, Node
from codegen.ir.report import Report
from codegen.layers.loops import history


def check_dim_names(graph: Graph, report: Report) -> None:
    """Reports dims that differ in path or value, but have one identifier."""
    first: dict[str, tuple[Dim, Node | None]] = {}
    for dim, maker in dims_with_makers(graph, graph.scopes, graph.nodes):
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
    if all(node and node.op is history for node in (maker, rival)):
        return False  # those of one loop share their dim
    if dim.is_static:
        return dim.size != other.size
    has_own_lengths = dim.formula == of_atom(("length", dim.path))
    return has_own_lengths or dim.formula != other.formula
