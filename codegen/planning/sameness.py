"""Makes specs with one canonical text run alike, where a result could tell them apart.

Most layers are pure, so it does not matter how often or in which order they run, and
the code follows the spec as it was written. This is for the others.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from codegen.ir.canonical_order import Values
from codegen.ir.nodes import COPY, PREV, Node, Region
from codegen.layers.facts import Facts


def stand_ins(values: Values) -> dict[Node, Node]:
    """For each node that must not run again, the earlier one whose value it has."""
    delicate = delicate_loops(values)
    first: dict[tuple[str, Region | None], Node] = {}
    found = {}
    for node, value in values.items():
        assert node.op is not None
        is_plain = node.op not in (COPY, PREV) and not node.is_structure
        is_delicate = any(loop.holds(node) for loop in delicate)
        if node.op.is_opaque or (is_delicate and is_plain):
            earlier = first.setdefault((value, node.region), node)
            if earlier is not node and node.type.constant is None:
                found[node] = earlier
    return found


def delicate_loops(nodes: Iterable[Node]) -> set[Region]:
    """The loops whose random numbers could depend on how their layers are cut and named.

    A value that all rows share can hold a random layer in its loop, where it draws other
    numbers than it does for all steps at once.
    """
    inside: dict[Region, list[Node]] = defaultdict(list)
    for node in nodes:
        for region in node.region.outwards() if node.region else ():
            inside[region].append(node)
    return {
        loop
        for loop, held in inside.items()
        if loop.kind == "loop"
        and any(node.is_random for node in held)
        and any(node.varies and node.type.batch is None for node in held)
    }


def inputs_as_copy(node: Node, earlier: Node) -> list[Node]:
    """The earlier node, and the node's own inputs if they bring its lengths."""
    own = set(node.type.dims).difference(earlier.type.dims)
    return [earlier, *(node.inputs if any(dim.is_computed for dim in own) else ())]


def make_copy(node: Node) -> None:
    """Turns a program's node, whose inputs are `inputs_as_copy`, into a mere name."""
    views = [node.type, *(source.type for source in node.inputs[1:])]
    node.op, node.slots = COPY, {}
    node.settled = Facts(tuple(views))
