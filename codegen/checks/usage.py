"""Finds what a spec uses, and gives its warnings."""

from __future__ import annotations

from collections.abc import Iterable

from codegen.checks.idle_overrides import idle_overrides
from codegen.checks.suspicions import suspicions
from codegen.diagnostics import Diagnostic, in_file_order
from codegen.ir.nodes import DONE, Graph, Node, Path, Scope, path_of
from codegen.ordering import post_order


def usage_warnings(graph: Graph) -> list[Diagnostic]:
    used = _used_paths(graph)
    members = (
        member
        for scope in (graph.root, *graph.scopes)
        for member in scope.members.values()
        if path_of(member) in used
    )
    suspected = suspicions(graph, list(post_order(graph.roots, _uses)))
    # The instances of a module would all warn of one place.
    once = {warning.position: warning for warning in reversed(list(suspected))}
    in_spec = in_file_order([*_unused_layers(graph, used), *once.values()])
    return [*idle_overrides(graph, members), *in_spec]


def _used_paths(graph: Graph) -> set[Path]:
    owners = {
        path_of(owner) for sharer, owner in graph.sharers.items() if _is_named(sharer)
    }
    shared = [
        n for n in graph.nodes if owners and owners.intersection(_prefixes(n.layer))
    ]
    used: set[Path] = set()
    for node in post_order([*graph.roots, *shared], _uses):
        if (
            node.layer not in used
            and node.scope.kind != "losses"
            and not _is_output(node, graph)
        ):
            used.update(_prefixes(node.layer))
    return used


def _unused_layers(graph: Graph, used: set[Path]) -> list[Diagnostic]:
    """A warning for each layer that no instance of its module uses."""
    members = [
        member
        for scope in (graph.root, *graph.scopes)
        if scope.kind != "repeat" and (scope.path in used or not scope.path)
        for member in scope.members.values()
    ]
    used_specs = {member.spec for member in members if path_of(member) in used}
    return [
        Diagnostic(
            member.spec.position,
            f"`{member.spec.name}` is unused, so it is left out",
            hint="no output, loss, search or `weights_of` needs it",
            severity="warning",
        )
        for member in members
        if member.spec and member.spec not in used_specs
    ]


def _is_output(node: Node, graph: Graph) -> bool:
    """Whether it is a part of an output's expression, which only shares a layer's name."""
    name = ".".join(node.layer)
    return graph.outputs.get(name) is node or (
        not node.is_result and name in graph.outputs
    )


def _is_named(sharer: Node | Scope) -> bool:
    return sharer.spec is not None and "weights_of" in sharer.spec.options


def _uses(node: Node) -> Iterable[Node]:
    if node.op is DONE:
        return ()
    loop = node.leaves
    later = [n for n in (node.back, loop and loop.control, loop and loop.end) if n]
    return [*node.inputs, *node.needs, *later]


def _prefixes(path: Path) -> list[Path]:
    return [path[:length] for length in range(1, len(path) + 1)]
