"""Refuses a layer that a number would make fail in every call."""

from __future__ import annotations

from codegen.diagnostics import Mistake
from codegen.ir.nodes import Graph, Node
from codegen.ir.reachability import reach
from codegen.ir.report import Report
from codegen.layers.elementwise import OPERATORS
from codegen.layers.losses import cross_entropy

_DIVISIONS = (OPERATORS["//", 2], OPERATORS["%", 2])


def check_numbers(graph: Graph, report: Report) -> None:
    failing = {node: mistake for node in graph.nodes if (mistake := _mistake(node))}
    for node in reach(graph.roots) if failing else ():
        regions = node.region.outwards() if node.region else ()
        # A branch may be there to keep that number away.
        if node in failing and all(region.kind == "loop" for region in regions):
            report.add(failing[node], node.position, node.scope)


def _mistake(node: Node) -> Mistake | None:
    if node.op in _DIVISIONS and not node.type.is_float:
        if node.inputs[1].type.constant == 0:
            return Mistake("a whole number cannot be divided by 0")
    if node.op is cross_entropy:
        label = node.inputs[node.slots["target"]].type.constant
        classes = node.facts.inputs[0].static_dims[-1]
        if label is not None and not 0 <= label < classes.static_size:
            return Mistake(f"the target {label} is no label of `{classes.describe()}`")
    return None
