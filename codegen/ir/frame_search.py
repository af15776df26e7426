"""The parts of a loop whose search goes over frames."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from codegen.dims import Dim
from codegen.ir.nodes import PREV, Node, Region
from codegen.layers.dense import dropout
from codegen.layers.reshaping import expand
from codegen.layers.traits import HERE
from codegen.ordering import post_order


def frame_axis(loop: Region) -> Dim | None:
    axis: Dim | None = loop.choice.options.get("frame_axis") if loop.choice else None
    return axis


def is_copy_in_search(node: Node, axis: Dim) -> bool:
    """Whether it names the axis, but leaves each frame as it is."""
    return node.op is dropout or (node.op is expand and node.options["dim"] == axis)


def is_plain(node: Node, loop: Region) -> bool:
    """Whether it is an operation of the step itself, without a state."""
    return (
        node.region is loop
        and not node.is_structure
        and not node.facts.stepwise
        and node.op is not PREV
    )


def is_frame_wise(node: Node, axis: Dim) -> bool:
    return node.reach(axis) == HERE or is_copy_in_search(node, axis)


def frame_nodes(loop: Region, axis: Dim) -> list[Node]:
    """The layers between the loop's states and `from` that can run for a single frame."""

    def belongs(node: Node) -> bool:
        return (
            axis in node.type.dims
            and is_plain(node, loop)
            and is_frame_wise(node, axis)
        )

    assert loop.choice is not None
    found = post_order(loop.choice.inputs[:1], lambda n: n.inputs if belongs(n) else ())
    return [node for node in found if belongs(node)]


def needed_in_step(
    loop: Region, roots: Iterable[Node], inside: Iterable[Node]
) -> set[Node]:
    """What a step has to compute for these nodes. Inner regions count as a whole."""
    parts: dict[Node, list[Node]] = defaultdict(list)
    for node in inside:
        if node.region is not None and node.region is not loop:
            parts[node.region.control].append(node)
        if node.leaves is not None:
            parts[node.leaves.control].append(node)

    def before(node: Node) -> list[Node]:
        whole = [node.leaves.control] if node.leaves else []
        return [n for n in (*node.inputs, *whole, *parts[node]) if loop.holds(n)]

    return set(post_order(filter(loop.holds, roots), before))
