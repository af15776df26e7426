"""The programs behind `step` and `finish`."""

from __future__ import annotations

import copy
from dataclasses import dataclass, field
from typing import NoReturn

from codegen.diagnostics import Diagnostic, Mistake, SpecError
from codegen.ir.canonical_order import Values
from codegen.ir.frame_search import frame_axis
from codegen.ir.interface import called_outputs, lens_names, used_inputs
from codegen.ir.nodes import CHOICE, INPUT, Graph, Node
from codegen.ir.reachability import reach
from codegen.ir.report import Report
from codegen.planning.counting import count_steps_by_row
from codegen.planning.frame_search import search_over_frames
from codegen.planning.optimize import optimize
from codegen.planning.plan import keep_states_by_row
from codegen.planning.program import Program, extract
from codegen.planning.searches import search_needs, search_program, searched_loops
from codegen.planning.streaming.axis import StreamedAxis
from codegen.planning.streaming.regions import Refused
from codegen.planning.streaming.walk import Walk

ADVANCE, CONCLUDE, SEARCH = "_advance", "_conclude", "_advance_search"


@dataclass
class StreamPlan:
    """A model's stream along one dim.

    Attributes:
        programs: `ADVANCE` takes a chunk, and `CONCLUDE` gives what has no frames.
            With a beam, `SEARCH` takes the place of both. Any may be absent.
        walks: What made the first and the last.
    """

    axis: StreamedAxis
    programs: dict[str, Program] = field(default_factory=dict)
    walks: dict[str, Walk] = field(default_factory=dict)

    def add(self, name: str, walk: Walk, results: dict[str, Node]) -> None:
        program = self.programs[name] = walk.program
        program.results = {key: program.results[key] for key in sorted(results)}
        if name != CONCLUDE:
            self.walks[name] = walk
            program.idle += walk.keepers
            program.chunk = self.axis.dim
        program.reorder()


def plan_stream(graph: Graph, values: Values, dim: str) -> StreamPlan:
    """Raises a `SpecError` at the first layer that cannot stream."""
    plan = StreamPlan(axis := StreamedAxis(graph, dim))
    outputs = called_outputs(graph)
    frames = {name: node for name, node in outputs.items() if axis.is_in(node.type)}
    if outputs:
        plan.add(ADVANCE, _walk(graph, extract(outputs, values), axis), frames)
    if others := {name: outputs[name] for name in outputs.keys() - frames.keys()}:
        plan.add(CONCLUDE, _walk(graph, extract(outputs, values), axis), others)
    searching = copy.copy(graph)
    searching.searches = {
        name: loop
        for name, loop in graph.searches.items()
        if (own := frame_axis(loop)) and axis.holds(own)
    }
    if searching.searches:
        program = search_program(searching, values, _beside_search(searching, frames))
        plan.add(SEARCH, _walk(graph, program, axis), program.results)
    if not plan.programs:
        message = (
            f"nothing can stream `{dim}`: there is no output, and no search over it"
        )
        hint = "a `choice` with `topology` searches over frames"
        raise SpecError([Diagnostic(graph.spec.position, message, hint)])
    return plan


def _beside_search(graph: Graph, outputs: dict[str, Node]) -> dict[str, Node]:
    """Those that need no more than search does, and whose names it leaves free."""
    given = set(used_inputs(graph, search_needs(graph)))
    taken = {"", "_lens", "_scores", "_frames"}
    taken = {
        name + end
        for name, loop in graph.searches.items()
        for end in (*taken, *(f"_{key}" for key in loop.along))
    }
    return {
        name: node
        for name, node in outputs.items()
        if all(each.op is not CHOICE for each in reach([node]))
        and given.issuperset(used_inputs(graph, reach([node])))
        and taken.isdisjoint([name, *lens_names(name, node.type).values()])
    }


def _walk(graph: Graph, program: Program, axis: StreamedAxis) -> Walk:
    inputs = (n for n in program.nodes if n.op is INPUT and n.layer[0] in axis.inputs)
    source = next(inputs, None) or copy.copy(graph.inputs[axis.inputs[0]])
    program.is_stream, program.idle, program.effects = True, [source], {}
    program.reorder()
    keep_states_by_row(program)
    optimize(program)
    program.left.clear()  # it is for gradients
    for loop in searched_loops(program):
        search_over_frames(program, loop)
    for loop in program.regions:
        if (
            loop.kind == "loop"
            and not program.is_searched(loop)
            and axis.holds(loop.dim)
        ):
            count_steps_by_row(program, loop)
    walk = Walk(program, axis, source)
    try:
        walk.run()
    except Refused as refused:
        _report(refused.node, refused.mistake)
    return walk


def _report(node: Node, mistake: Mistake) -> NoReturn:
    message = f"`{node.name}` cannot stream: {mistake.message}"
    entry = node.entries.get(mistake.option or "")
    position = entry.value.position if entry else node.position
    Report().stop(Mistake(message, hint=mistake.hint), position, node.scope)
