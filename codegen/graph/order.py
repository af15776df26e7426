"""Dependency order, without recursion: a network may be 10,000 layers deep."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

from codegen.graph.nodes import Node, Region

T = TypeVar("T", bound=Hashable)


def post_order(
    roots: Iterable[T],
    before: Callable[[T], Iterable[T]],
    on_cycle: Callable[[list[T]], None] | None = None,
) -> Iterator[T]:
    """Each item that the roots reach, after those that come `before` it, depth first.

    `roots` may grow while the result is read.
    """
    is_done: dict[T, bool] = {}
    for root in roots:
        if root in is_done:
            continue
        is_done[root] = False
        stack = [(root, iter(before(root)))]
        while stack:
            item, remaining = stack[-1]
            for earlier in remaining:
                if earlier not in is_done:
                    is_done[earlier] = False
                    stack.append((earlier, iter(before(earlier))))
                    break
                if on_cycle and not is_done[earlier]:
                    path = [entry[0] for entry in stack]
                    on_cycle(path[path.index(earlier) :])
            else:
                is_done[item] = True
                stack.pop()
                yield item


def reversed_edges(
    items: Iterable[T], before: Callable[[T], Iterable[T]]
) -> dict[T, list[T]]:
    """For each item, those that come after it."""
    after = defaultdict(list)
    for item in items:
        for earlier in before(item):
            after[earlier].append(item)
    return after


def on_cycles(items: list[T], before: Callable[[T], Iterable[T]]) -> set[T]:
    """The items that depend on themselves (Kosaraju's two searches)."""
    after = reversed_edges(items, before)
    component: dict[T, T] = {}

    def unplaced(item: T) -> list[T]:
        return [later for later in after[item] if later not in component]

    for root in reversed(list(post_order(items, before))):
        if root not in component:
            component.update(dict.fromkeys(list(post_order([root], unplaced)), root))
    return {n for n in items if any(component[m] is component[n] for m in before(n))}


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
        region = node.region or None
        if node.leaves and node is node.leaves.control:
            if node.leaves.end:
                pending.append(node.leaves.end)
        elif node.leaves:
            region = node.leaves
        sized_by = [
            need for need in node.needs if need.type.dims and _has_lengths(need)
        ]
        return [*([region.control] if region else []), *sized_by, *inputs(node)]

    return list(post_order(pending, before))


def _has_lengths(node: Node) -> bool:
    """Whether it has a dim whose lengths are known only once some layer has run."""
    dims = (dim for dim in node.type.dims if not dim.is_static)
    return any(dim.is_computed for dim in dims)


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
