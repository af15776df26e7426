"""Puts a graph's nodes in the order in which pass 2 visits them, and reports cycles."""

from __future__ import annotations

from collections import defaultdict

from codegen.diagnostics import Mistake
from codegen.ir.nodes import Graph, Node
from codegen.ir.reachability import dependencies
from codegen.ir.report import Report
from codegen.ordering import post_order


def sort_nodes(graph: Graph, report: Report) -> None:
    def on_cycle(cycle: list[Node]) -> None:
        if all(node.op is not None for node in cycle):
            _report_cycle(cycle, report)
        for node in cycle:
            node.op = None

    nodes = post_order([*graph.roots, *graph.nodes], dependencies, on_cycle)
    graph.nodes = _loops_together(list(nodes))


def _loops_together(nodes: list[Node]) -> list[Node]:
    """Delays each loop's nodes until its end, when all that they read is settled."""
    waiting: dict[Node, list[Node]] = defaultdict(list)
    ordered: list[Node] = []
    for node in nodes:
        if node.region and node.loop:
            loops = [r for r in node.region.outwards() if r.kind == "loop"]
            waiting[loops[-1].done].append(node)
        else:
            ordered += waiting.pop(node, ())
            ordered.append(node)
    return ordered + [node for rest in waiting.values() for node in rest]


def _is_written(node: Node) -> bool:
    """Whether it is a layer or a module's input, rather than a part of an expression."""
    return bool(node.spec or node.leaves or node in node.scope.arguments.values())


def _report_cycle(cycle: list[Node], report: Report) -> None:
    layers = [node for node in reversed(cycle) if _is_written(node)] or cycle
    start = min(range(len(layers)), key=lambda index: layers[index].name)
    layers = layers[start:] + layers[: start + 1]
    in_loop = all(node.loop for node in cycle)
    mistake = Mistake(
        f"`{layers[0].name}` depends on itself: " + " -> ".join(n.name for n in layers),
        hint=(
            "`prev:NAME` reads a layer's value at the previous step"
            if in_loop
            else None
        ),
    )
    position = layers[0].spec.position if layers[0].spec else layers[0].position
    report.add(mistake, position, layers[0].scope)
