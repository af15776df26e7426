"""The programs of a model's methods."""

from __future__ import annotations

from codegen.ir.canonical_order import Values
from codegen.ir.frame_search import frame_axis
from codegen.ir.interface import called_outputs
from codegen.ir.nodes import Graph, Node
from codegen.planning.beams import add_beam
from codegen.planning.frame_search import search_over_frames
from codegen.planning.masking import mask_operands
from codegen.planning.optimize import optimize
from codegen.planning.program import Program, extract
from codegen.planning.prompts import read_prefix_at_once
from codegen.planning.searches import search_program, searched_loops


def plan(graph: Graph, values: Values, optimized: bool = True) -> dict[str, Program]:
    """The program of each method, by the method's name."""
    programs = {}
    if (outputs := called_outputs(graph)) or not graph.parts:
        programs["__call__"] = extract(outputs, values)
    if graph.losses:
        programs["losses"] = extract(graph.losses, values)
        mask_operands(programs["losses"])
    if graph.searches:
        programs["search"] = search_program(graph, values)
    for program in programs.values():
        keep_states_by_row(program)
        optimize(program, optimized)
        for loop in searched_loops(program):
            if optimized:
                read_prefix_at_once(program, loop)
            if frame_axis(loop):
                search_over_frames(program, loop)
            else:
                add_beam(program, loop)
    return programs


def keep_states_by_row(program: Program) -> None:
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
