"""The nodes that `layer_drop` adds to an instance."""

from __future__ import annotations

from codegen.diagnostics import Mistake
from codegen.ir.nodes import Graph, Node, Scope
from codegen.layers.random_values import COIN, LAYER_DROP
from codegen.resolve.edges import Edges
from codegen.resolve.options import common_option, tuning_option
from codegen.resolve.tuning import needs_instance, position_of
from codegen.spec.syntax import Name


def add_layer_drop(member: Node | Scope, graph: Graph, edges: Edges) -> None:
    """Each instance of a `repeat` comes by on its own."""
    if isinstance(member, Node):
        assert member.spec is not None
        if common_option(member.spec, "layer_drop", member.scope.lexical):
            raise needs_instance(member, "layer_drop")
        return
    if member.kind == "repeat" or not (rate := tuning_option(member, "layer_drop")):
        return
    if member.kind not in ("module", "subnetwork"):
        raise needs_instance(member, "layer_drop")
    position = position_of(member, "layer_drop")
    if not member.arguments:
        message = "`layer_drop` needs `from`, which takes the place of the result"
        raise Mistake(message, position=position)
    path = (*member.path, "output")
    coin = graph.add(member, path, position, COIN)
    coin.call, coin.is_result, coin.given = "is_dropped", False, {"rate": rate}
    result = edges.part_for(Name(position, ("output",)), member, path)
    node = member.dropped = graph.add(member, path, position, LAYER_DROP)
    node.call, node.is_result, node.slots = "or_input", False, {"dropped": 2}
    node.inputs = [result, next(iter(member.arguments.values())), coin]
