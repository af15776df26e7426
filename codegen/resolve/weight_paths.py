"""Reads where each layer's weights are, whose they are, and whether they train."""

from __future__ import annotations

from codegen.diagnostics import Mistake
from codegen.ir.nodes import Graph, Node, Scope
from codegen.ir.report import Consequence, Report
from codegen.resolve.arithmetic import at
from codegen.resolve.lookup import find_first, member_of, unknown_layer
from codegen.resolve.options import common_option
from codegen.spec.syntax import LayerSpec, Name

_PLACING_OPTIONS = frozenset(("shared", "trainable", "checkpoint_name", "weights_of"))


def place_weights(graph: Graph, report: Report) -> None:
    """Settles where each layer's weights are, whose they are, and if they train."""
    graph.sharers.clear()
    for scope in (graph.root, *graph.scopes):
        for name, member in scope.members.items():
            member.weights_path = (*scope.weights_path, name)
            member.frozen = scope.frozen
            if member.spec is None or _PLACING_OPTIONS.isdisjoint(member.spec.options):
                continue
            try:
                if scope.kind != "repeat":
                    _place_member(graph, scope, member, member.spec)
                elif common_option(member.spec, "shared", scope) and name != "0":
                    graph.sharers[member] = scope.members["0"]
            except Mistake as mistake:
                report.add(mistake, member.spec.position, scope)


def _place_member(
    graph: Graph, scope: Scope, member: Node | Scope, layer: LayerSpec
) -> None:
    member.frozen |= not common_option(layer, "trainable", scope)
    old_name = common_option(layer, "checkpoint_name", scope)
    if old_name is not None:
        parts = old_name.split(".")
        if not all(part.isidentifier() or part.isdecimal() for part in parts):
            raise Mistake(
                "`checkpoint_name` must be a layer's name, or names joined by dots",
                position=layer.options["checkpoint_name"].value.position,
            )
        member.weights_path = (*scope.weights_path, *parts)
    entry = layer.options.get("weights_of")
    if entry is None:
        return
    if not isinstance(entry.value, Name) or entry.value.prev:
        raise Mistake("`weights_of` must name a layer", position=entry.value.position)
    owner = find_first(entry.value, scope)
    if owner is None:
        raise unknown_layer(entry.value, scope)
    for part in entry.value.parts[1:]:
        if isinstance(owner, Node) and owner.op is None:
            raise Consequence()
        if isinstance(owner, Node):
            message = f"`{owner.name}` has no layers inside it"
            raise Mistake(message, position=entry.value.position)
        owner = at(entry.value.position, member_of, owner, part, scope)
    graph.sharers[member] = owner
