"""Error rates."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple


class Errors(NamedTuple):
    wrong: int
    total: int

    def __str__(self) -> str:
        return f"{self.wrong / self.total:.1%} ({self.wrong} of {self.total})"


def edit_distance(said: Sequence[str], heard: Sequence[str]) -> int:
    costs = list(range(len(heard) + 1))
    for row, wanted in enumerate(said, 1):
        above, costs = costs, [row]
        for column, found in enumerate(heard):
            replaced = above[column] + (wanted != found)
            costs.append(min(replaced, above[column + 1] + 1, costs[column] + 1))
    return costs[-1]


def count_errors(
    said: Iterable[str],
    heard: Iterable[str],
    units: Callable[[str], Sequence[str]] = str.split,
) -> Errors:
    pairs = [(units(a), units(b)) for a, b in zip(said, heard, strict=True)]
    wrong = sum(edit_distance(*pair) for pair in pairs)
    return Errors(wrong, sum(len(wanted) for wanted, _ in pairs))
