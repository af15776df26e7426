"""Checks the names of the model's inputs and outputs, and what instances are passed."""

from __future__ import annotations

from codegen.diagnostics import Mistake
from codegen.ir.interface import lens_names
from codegen.ir.lazy import force
from codegen.ir.nodes import Graph
from codegen.ir.report import Report


def check_interface(graph: Graph, report: Report) -> None:
    _check_module_settings(graph, report)
    if not graph.roots:
        message = "the spec has no outputs, no losses and no search"
        report.add(Mistake(message), graph.spec.network.position)
    for kind, group in ("input", graph.inputs), ("output", graph.outputs):
        for name, node in group.items():
            for lens in lens_names(name, node.type).values() if node.inferred else ():
                if lens in group:
                    mistake = Mistake(
                        f"`{lens}` is the name of the lengths of the {kind} `{name}`",
                        hint=f"rename this {kind}; `length({name})` gives those lengths",
                    )
                    report.add(mistake, group[lens].position)


def _check_module_settings(graph: Graph, report: Report) -> None:
    """A param or dim with `dim_of` has not been evaluated yet, unless a layer uses it."""
    for scope in graph.scopes:
        for value in scope.environment.waiting() if scope.module else ():
            try:
                if all(node.inferred is not None for node in value.nodes):
                    force(value)
            except Mistake as mistake:
                report.add(mistake, graph.spec.position, scope)
