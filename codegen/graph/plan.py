"""The programs of a model's methods."""

from __future__ import annotations

from codegen.graph.nodes import Graph
from codegen.graph.program import Program, extract


def plan(graph: Graph, optimize: bool = True) -> dict[str, Program]:
    """The program of each method, by the method's name."""
    programs = {"__call__": extract(graph.outputs)}
    if graph.losses:
        programs["losses"] = extract(graph.losses)
    return programs
