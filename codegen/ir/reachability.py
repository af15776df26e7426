"""Which nodes a result needs, and an order in which they can run."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from codegen.ir.nodes import BEST, CHOICE, Node, Region
from codegen.ordering import post_order


def dependencies(node: Node) -> list[Node]:
    return node.inputs + node.needs if node.needs else node.inputs


def places_in(node: Node, is_search: bool) -> list[int]:
    """Of a node's inputs, those that count. A `target` stands in for all outside search."""
    places = list(range(len(node.inputs)))
    if node.op is not CHOICE and node.op is not BEST:
        return places
    target = node.slots.get("target")
    return [place for place in places if (place == target) != is_search]


def inputs_in(node: Node, is_search: bool) -> list[Node]:
    return [node.inputs[place] for place in places_in(node, is_search)]


def reach(
    roots: Iterable[Node], inputs: Callable[[Node], Iterable[Node]] = lambda n: n.inputs
) -> list[Node]:
    """The nodes whose values the roots need, each after its inputs.

    What only a later step needs, through `prev:` or a loop's `end`, comes at the end.
    """
    pending = list(roots)

    def before(node: Node) -> Iterable[Node]:
        if node.back:
            pending.append(node.back)
        region = node.region
        if node.leaves and node is node.leaves.control:
            if node.leaves.end:
                pending.append(node.leaves.end)
        elif node.leaves:
            region = node.leaves
        sized_by = [need for need in node.needs if _has_computed_lengths(need)]
        return [*([region.control] if region else []), *sized_by, *inputs(node)]

    return list(post_order(pending, before))


def _has_computed_lengths(node: Node) -> bool:
    """Whether it has a dim whose lengths are known only once some layer has run."""
    return any(not dim.is_static and dim.is_computed for dim in node.type.dims)


def regions_together(nodes: list[Node]) -> list[Node]:
    """Moves the nodes of each loop and branch to just before the first that reads it."""
    first_exit: dict[Node, int] = {}
    for index, node in enumerate(nodes):
        if node.leaves and node is not node.leaves.control:
            first_exit.setdefault(node.leaves.control, index)

    def place(region: Region | None) -> tuple[tuple[int, int], ...]:
        outwards = region.outwards() if region else ()
        return tuple(
            (first_exit.get(r.control, len(nodes) + r.control.serial), -1 - r.side)
            for r in reversed(list(outwards))
        )

    keys = {node: (*place(node.region), (index, 0)) for index, node in enumerate(nodes)}
    for control, index in first_exit.items():
        keys[control] = (*place(control.region), (index, -3))
    return sorted(nodes, key=keys.__getitem__)
