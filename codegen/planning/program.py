"""What one method of the model has to compute, in order.

A program is a copy of a part of the graph, so it can be rearranged freely.
"""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace

from codegen.dims import Dim
from codegen.ir.canonical_order import Values, length_sources, ordered_effects
from codegen.ir.nodes import BEST, CHOICE, LENGTH, Node, Path, Region, Scope
from codegen.ir.reachability import inputs_in, places_in, reach, regions_together
from codegen.ordering import post_order
from codegen.planning.sameness import inputs_as_copy, make_copy, stand_ins

Phase = tuple[tuple[Scope, str], ...]


@dataclass
class Program:
    """Nodes in the order in which they run, those of a loop or a branch together.

    Attributes:
        phases: For a node that was moved out of loops, whether it runs "before" or
            "after" each.
        left: The axes of the loops that a node was moved out of, innermost first.
        notes: What was moved, for a comment at the node that it stands before.
        effects: The nodes whose order matters, each with what it changes.
        idle: Nodes that are built for their weights, though no result reads them.
        prompts: For the serial of each layer with a state that reads a prefix at once:
            what it takes at all of those steps, if it takes anything, and their dim.
        prompted: The loops that those layers are in.
        resumed: The loops of a stream that go on from the last chunk, each with the most
            steps that it looks back.
        chunk: In a stream, the dim of the input's new frames, if it takes any.
        stream_keys: Under which path each node of a stream keeps its state.
        unread: Nodes that are computed whether or not anything reads them.
    """

    nodes: list[Node]
    results: dict[str, Node]
    regions: list[Region]
    is_search: bool = False
    is_stream: bool = False
    phases: dict[Node, Phase] = field(default_factory=dict)
    left: dict[Node, list[Dim]] = field(default_factory=dict)
    notes: dict[Node, list[tuple[Scope, str]]] = field(default_factory=dict)
    effects: dict[Node, Hashable] = field(default_factory=dict)
    idle: list[Node] = field(default_factory=list)
    prompts: dict[int, tuple[Node | None, Dim]] = field(default_factory=dict)
    prompted: set[Region] = field(default_factory=set)
    resumed: dict[Region, int | None] = field(default_factory=dict)
    chunk: Dim | None = None
    stream_keys: dict[Node, Path] = field(default_factory=dict)
    unread: set[Node] = field(default_factory=set)

    def is_searched(self, loop: Region) -> bool:
        return self.is_search and loop.choice is not None

    def inside(self, region: Region) -> list[Node]:
        return [node for node in self.nodes if region.holds(node)]

    def reorder(self) -> None:
        """Takes in new nodes and drops unused ones. The others keep their order."""
        live = dict.fromkeys(reach([*self.results.values(), *self.idle]))
        known = set(self.nodes)
        kept = [node for node in self.nodes if node in live]
        self.nodes = in_running_order(
            kept + [node for node in live if node not in known]
        )


def extract(
    results: Mapping[str, Node], values: Values | None = None, is_search: bool = False
) -> Program:
    """The program that computes these nodes, as the canonical `values` have it."""
    values = values or {}
    earlier = stand_ins(values)
    searches = {node.leaves: node for node in results.values()}

    def inputs(node: Node) -> list[Node]:
        if node in earlier:
            return inputs_as_copy(node, earlier[node])
        if node.op is BEST and is_search:
            return [searches[node.inputs[0].original().leaves]]
        return inputs_in(node, is_search) if node.op in (CHOICE, BEST) else node.inputs

    roots = [results[name] for name in sorted(results)]
    copies = {node: copy.copy(node) for node in reach(roots, inputs)}
    regions: dict[Region | None, Region | None] = {None: None}

    def region_of(region: Region | None) -> Region | None:
        if region is not None and region not in regions:
            twin = regions[region] = copy.copy(region)
            twin.parent, twin.control = region_of(region.parent), copies[region.control]
            twin.end = copies[region.end] if region.end else None
            twin.choice = copies.get(region.choice) if region.choice else None
        return regions[region]

    for node, twin in copies.items():
        if node.op is CHOICE or node.op is BEST:
            keep_inputs(twin, places_in(node, is_search))
        twin.inputs = [copies[source] for source in inputs(node)]
        control = node.region.control if node.region else None
        twin.needs = [copies[n] for n in node.needs if n in copies and n is not control]
        twin.back = copies[node.back] if node.back else None
        twin.region, twin.leaves = region_of(node.region), region_of(node.leaves)
        if node in earlier and node.op is not CHOICE:
            make_copy(twin)
    results = {name: copies[results[name]] for name in sorted(results)}
    program = Program(
        list(copies.values()), results, [r for r in regions.values() if r], is_search
    )
    program.effects = ordered_effects(program.nodes)
    for twin in program.nodes:
        # It stays a number, whatever steps or beam its input gains.
        if twin.op is LENGTH and twin.type.constant is not None:
            program.idle += twin.inputs
            twin.inputs = []
    if program.effects or not earlier.keys().isdisjoint(copies):
        _follow_the_text(program, copies, values)
    program.nodes = in_running_order(program.nodes)
    return program


def _follow_the_text(
    program: Program, copies: dict[Node, Node], values: Values
) -> None:
    """Puts the nodes in canonical order, and drops the edges that the text lacks."""
    for node, twin in copies.items():
        sources = {copies.get(source) for source in length_sources(node)}
        program.idle += [need for need in twin.needs if need not in sources]
        twin.needs = [need for need in twin.needs if need in sources]
    program.nodes = [
        copies[n] for n in dict.fromkeys([*values, *copies]) if n in copies
    ]


def in_running_order(nodes: list[Node]) -> list[Node]:
    """Sorts nodes so that each follows its inputs, and a loop all that any step reads."""
    known = set(nodes)
    parts: dict[Node, list[Node | None]] = defaultdict(list)  # by control node
    for node in nodes:
        if node.region is not None:
            parts[node.region.control] += [node, node.back]
        if node.leaves is not None and node.leaves.kind == "loop":
            # A step may return what was moved out of it.
            parts[node.leaves.control] += [*node.inputs, node.leaves.end]

    def before(node: Node) -> list[Node]:
        control = node.region.control if node.region else None
        earlier = [control, *node.needs, *node.inputs]
        if node.leaves is not None and node is not node.leaves.control:
            earlier += [node.leaves.control, *parts[node.leaves.control]]
        return [other for other in earlier if other and other in known]

    return regions_together(list(post_order(nodes, before)))


def keep_inputs(node: Node, kept: list[int]) -> None:
    """Leaves a node only the inputs at these places."""
    node.inputs = [node.inputs[index] for index in kept]
    node.slots = {name: kept.index(i) for name, i in node.slots.items() if i in kept}
    facts = replace(node.facts, inputs=tuple(node.facts.inputs[i] for i in kept))
    if node.op is CHOICE:
        unused = "frame_axis" if "target" in node.slots else "axis"
        if unused == "axis" or unused in facts.options:
            facts = facts.with_options(**{unused: None})
    node.settled = facts
