"""Dependency order, without recursion: a network may be 10,000 layers deep."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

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
