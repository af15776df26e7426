"""Has a search read its `prefix` for all steps at once, and go on from those states."""

from __future__ import annotations

import copy
from dataclasses import replace
from types import MappingProxyType

from codegen.dims import Dim
from codegen.ir.nodes import PREV, Node, Region
from codegen.layers.loops import rec_unstack, step_index
from codegen.layers.search import ctc_prefix_score
from codegen.ordering import post_order
from codegen.planning.counting import count_steps_by_row
from codegen.planning.lifting import replace_dim
from codegen.planning.program import Program
from codegen.planning.schedule import schedule
from codegen.planning.vectorize import vectorize

_MOST_DIMS = 3  # with the beam and the steps, every framework still takes such a state


def read_prefix_at_once(program: Program, loop: Region) -> None:
    """Does nothing unless all of the loop's states could leave it in training."""
    choice = loop.choice
    assert choice is not None
    prefix = choice.tensor("prefix")
    inside = program.inside(loop)
    states = [
        n
        for n in inside
        if n.has_state and n.loop is loop and n.op is not ctc_prefix_score
    ]
    if prefix is None or not all(_can_resume(node, loop) for node in states):
        return
    if any(node.op is rec_unstack and node.loop is loop for node in inside):
        return  # after the prefix, each row would be at another frame
    sources = {node: node.back or node.inputs[0] for node in states}

    def before(node: Node) -> list[Node]:
        own = [] if node is choice else [*node.inputs, *node.needs, node.back]
        return [other for other in own if other and loop.holds(other)]

    whole = _results_of_repeats(states, inside)
    needed = set(post_order(filter(loop.holds, [*sources.values(), *whole]), before))
    if any(node.region is not loop or node.is_structure for node in needed):
        return
    (axis,) = (dim for dim in prefix.type.dims if dim.kind != "batch")
    prompt = _loop_over(loop, axis)
    twins = _twins([node for node in inside if node in needed], loop, prompt)
    nodes = list(twins.values())
    if len(schedule(prompt, nodes, exits=set(nodes))) < len(nodes):
        return
    steps = vectorize(prompt, nodes, nodes, exits=[])
    for node in post_order(
        nodes, lambda n: [x for x in n.inputs if x not in program.nodes]
    ):
        program.phases[node] = ((loop.scope, "before"),)
    for node, source in sources.items():
        program.prompts[node.serial] = twins.get(source, source), steps
    for node in inside:
        if node.op is step_index:
            program.prompts[node.serial] = None, steps
    program.prompted.add(loop)
    program.unread.update(twins[node] for node in whole)
    program.idle += nodes
    loop.control.needs = [*loop.control.needs, *nodes, prefix]
    count_steps_by_row(program, loop)


def _can_resume(node: Node, loop: Region) -> bool:
    most = _MOST_DIMS if node.op is PREV else 2
    is_plain = node.region is loop and not node.traits.mixes_rows
    return is_plain and len(node.type.dims) <= most


def _results_of_repeats(states: list[Node], inside: list[Node]) -> list[Node]:
    """Of each `repeat` with a state. They are of no use, but so all instances are alike."""
    scopes = {scope for node in states for scope in node.scope.outwards()}
    paths = {scope.result_path for scope in scopes if scope.kind == "repeat"}
    return [node for node in inside if node.is_result and node.layer in paths]


def _loop_over(loop: Region, axis: Dim) -> Region:
    prompt = copy.copy(loop)
    prompt.control, prompt.end, prompt.choice = copy.copy(loop.control), None, None
    prompt.control.settled = loop.control.facts.with_options(axis=axis)
    return prompt


def _twins(nodes: list[Node], loop: Region, prompt: Region) -> dict[Node, Node]:
    """The same layers, with a choice that follows the prefix."""
    twins = {node: copy.copy(node) for node in nodes}
    for node, twin in twins.items():
        twin.region = prompt
        twin.inputs = [twins.get(source, source) for source in node.inputs]
        twin.needs = [twins.get(need, need) for need in node.needs]
        twin.back = twins.get(node.back, node.back) if node.back else None
        if node is loop.choice:
            slot = node.slots["prefix"]
            twin.op, twin.inputs, twin.slots, twin.needs = (
                rec_unstack,
                [node.inputs[slot]],
                {},
                [],
            )
            options = MappingProxyType({"axis": prompt.dim, "fill": None})
            inputs = (node.facts.inputs[slot],)
            twin.settled = replace(node.facts, inputs=inputs, options=options)
        elif node.facts.stepwise:
            replace_dim(twin, loop.dim, prompt.dim)
    return twins
