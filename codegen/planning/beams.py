"""Prepares a loop for beam search.

Whatever depends on earlier choices gets the beam dim. All else, such as the encoder's
result, stays as it is and broadcasts.
"""

from __future__ import annotations

from codegen.dims import BATCH, BEAM
from codegen.dims.dim import dynamic_dim
from codegen.ir.frame_search import needed_in_step
from codegen.ir.nodes import CHOICE, MERGE, PREV, STACK, Node, Region, internal
from codegen.layers.loops import rec_unstack
from codegen.ordering import post_order
from codegen.planning.lifting import (
    BROADCAST,
    helper_node,
    lift,
    lift_input,
    lifted,
    replace_dim,
)
from codegen.planning.program import Program

FOLLOW = internal("follow", "Its input, for the hypotheses that the choice has kept.")


def add_beam(program: Program, loop: Region) -> None:
    choice = loop.choice
    assert choice is not None
    inside = program.inside(loop)
    ignore_axis(loop, inside)
    known = set(program.nodes)
    _lift_all(loop, inside)
    lifted_nodes = [n for n in post_order(inside, lambda n: n.inputs) if loop.holds(n)]
    early = needed_in_step(loop, [choice], lifted_nodes)
    late = [node for node in inside if node not in early]
    follows: dict[Node, Node] = {}

    def followed(source: Node) -> Node:
        if source not in early or source is choice or BEAM not in source.type.dims:
            return source
        if source not in follows:
            follows[source] = helper_node(source, FOLLOW, loop, source.type)
            follows[source].is_result = False
            follows[source].scope, follows[source].needs = loop.scope, [choice]
        return follows[source]

    for node in late:
        for index, source in enumerate(node.inputs):
            if source.op is BROADCAST and source not in known:
                source.inputs = [followed(earlier) for earlier in source.inputs]
            node.inputs[index] = followed(source)
        node.needs = [*node.needs, choice]
    for node in inside:
        if node.back is not None and node.region is loop:
            node.back = followed(node.back)
    loop.end = followed(loop.end) if loop.end else None
    program.reorder()


def ignore_axis(loop: Region, inside: list[Node]) -> None:
    """With `end_label` or `topology`, search takes as many steps as it needs."""
    assert loop.choice is not None
    ends_itself = any(
        loop.choice.options[x] is not None for x in ("end_label", "topology")
    )
    if not ends_itself or loop.end is not None:
        return
    axis = loop.dim
    steps = dynamic_dim(f"{loop.scope.name}.steps", axis.batch or BATCH)
    for node in (loop.control, *inside):
        is_own = (
            node.facts.stepwise and node.loop is loop and node.op is not rec_unstack
        )
        if node is loop.choice:
            continue  # its `frame_axis` may be the loop's axis too
        if is_own or node is loop.control:
            replace_dim(node, axis, steps)


def _lift_all(loop: Region, inside: list[Node]) -> None:
    batch = loop.dim.batch or BATCH

    def sees_rows(node: Node) -> bool:
        """In a row-wise branch each hypothesis is a row of its own, so there is no beam."""
        regions = node.region.outwards() if node.region else ()
        return any(
            region.kind == "rows" and loop.holds(region.control) for region in regions
        )

    with_beam: set[Node] = set()
    for node in inside:
        if sees_rows(node):
            continue
        merges_rows = (
            node.op is MERGE and node.leaves is not None and node.leaves.kind == "rows"
        )
        is_needed = (
            node.has_state
            or node is loop.choice
            or (merges_rows and node.type.batch == batch)
        )
        if not is_needed and with_beam.isdisjoint(node.inputs):
            continue
        splits_rows = node.traits.opens == "rows"
        if splits_rows or node.op in (PREV, MERGE, STACK, CHOICE):
            for index, source in enumerate(node.inputs):
                if source in with_beam:
                    lift_input(node, index, BEAM, batch)
            if splits_rows:
                continue
            node.inferred = lifted(node.type, BEAM, batch)
        else:
            lift(node, BEAM, batch, with_beam)
        with_beam.add(node)
    for node in inside:
        if node.back in with_beam:
            lift_input(node, 1, BEAM, batch)
