"""The program of `model.search`, before any loop has a beam."""

from __future__ import annotations

from dataclasses import replace

from codegen.dims import TensorType
from codegen.ir.canonical_order import Values
from codegen.ir.nodes import Graph, Node, Region, internal
from codegen.planning.beams import ignore_axis
from codegen.planning.lifting import helper_node
from codegen.planning.program import Program, extract

SEARCH = internal("search", "The hypotheses that beam search finds in a loop.")
RECORD = replace(
    internal("record", "Notes its input beside each new label, as `name`."),
    mixes_rows=True,  # so it stays in its loop
)


def search_program(
    graph: Graph, values: Values | None = None, outputs: dict[str, Node] | None = None
) -> Program:
    """It also gives `outputs`, which may need no `choice`."""
    results = {name: _search_result(loop) for name, loop in graph.searches.items()}
    return extract(results | (outputs or {}), values, is_search=True)


def searched_loops(program: Program) -> list[Region]:
    nodes = program.results.values()
    return [node.leaves for node in nodes if node.op is SEARCH and node.leaves]


def search_needs(graph: Graph) -> list[Node]:
    """The nodes of that program, for the inputs that they need."""
    program = search_program(graph)
    for loop in searched_loops(program):
        ignore_axis(loop, program.inside(loop))
    return program.nodes


def _search_result(loop: Region) -> Node:
    assert loop.choice is not None and loop.scope.parent is not None
    result = helper_node(loop.choice, SEARCH, None, TensorType(()))
    result.scope, result.layer, result.leaves = loop.scope.parent, loop.scope.path, loop
    result.call, result.is_result = "", True
    for name, node in sorted(loop.along.items()):
        record = helper_node(
            node, RECORD, loop, TensorType(()), name=name, like=node.type
        )
        record.scope = loop.scope
        result.inputs.append(record)
    return result
