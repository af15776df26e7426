"""The programs of a model's methods."""

from __future__ import annotations

from codegen.dims import TensorType
from codegen.ir.canonical_order import Values
from codegen.ir.interface import called_outputs
from codegen.ir.nodes import Graph, Node, Region, internal
from codegen.planning.beams import add_beam
from codegen.planning.lifting import helper_node
from codegen.planning.masking import mask_operands
from codegen.planning.optimize import optimize
from codegen.planning.program import Program, extract

SEARCH = internal("search", "The hypotheses that beam search finds in a loop.")


def plan(graph: Graph, values: Values, optimized: bool = True) -> dict[str, Program]:
    """The program of each method, by the method's name."""
    programs = {}
    if (outputs := called_outputs(graph)) or not graph.parts:
        programs["__call__"] = extract(outputs, values)
    if graph.losses:
        programs["losses"] = extract(graph.losses, values)
        mask_operands(programs["losses"])
    if graph.searches:
        results = {name: _search_result(loop) for name, loop in graph.searches.items()}
        programs["search"] = extract(results, values, is_search=True)
    for program in programs.values():
        _keep_states_by_row(program)
        optimize(program, optimized)
        for node in program.results.values() if program.is_search else ():
            assert node.leaves is not None
            add_beam(program, node.leaves)
    return programs


def _search_result(loop: Region) -> Node:
    assert loop.choice is not None and loop.scope.parent is not None
    result = helper_node(loop.choice, SEARCH, None, TensorType(()))
    result.scope, result.layer, result.leaves = loop.scope.parent, loop.scope.path, loop
    result.call, result.is_result = "", True
    return result


def _keep_states_by_row(program: Program) -> None:
    """A `cond` with a state in it becomes a row-wise branch that gets all rows or none."""
    stateful: set[Node] = set()
    for node in program.nodes:
        if node.has_state:
            for region in node.region.outwards() if node.region else ():
                if region.kind == "loop":
                    break
                stateful.add(region.control)
    for region in program.regions:
        if region.control in stateful:
            region.kind = "rows"
