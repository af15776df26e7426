"""`step_index` for a search whose rows or hypotheses are at different steps."""

from __future__ import annotations

from codegen.ir.nodes import MERGE, PREV, STACK, Node, Region, internal
from codegen.layers.loops import step_index
from codegen.planning.lifting import lift, lift_input, lifted
from codegen.planning.program import Program

COUNT = internal("step_count", "The steps that each row has taken before this one.")


def count_steps_by_row(program: Program, loop: Region) -> None:
    """Makes the index a state, and gives the batch dim to all that then needs it."""
    batch, widened = loop.batch, set[Node]()
    inside = program.inside(loop)
    for node in inside:
        had_rows = node.type.batch is not None
        is_merged = node.op is MERGE and node.leaves and node.leaves.control in widened
        if node.op is step_index and node.loop is loop:
            node.op, node.region = COUNT, loop  # in a branch, it would skip steps
            node.inferred = lifted(node.type, batch, batch)
            node.needs = []
        elif widened.isdisjoint(node.inputs) and not is_merged:
            continue
        elif node.op in (PREV, MERGE, STACK) or node.traits.opens:
            for index, source in enumerate(node.inputs):
                if source in widened:
                    lift_input(node, index, batch, batch)
            if not node.traits.opens:
                node.inferred = lifted(node.type, batch, batch)
        else:
            with_rows = {source for source in node.inputs if source.type.batch}
            lift(node, batch, batch, with_rows)
        if not had_rows:
            widened.add(node)
    for node in inside:
        if node.back in widened:
            lift_input(node, 1, batch, batch)
    for region in program.regions:
        if region.kind == "cond" and region.control in widened:
            region.kind = "rows"
    program.reorder()
