"""Whether the checkpoints of one model load into another."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from codegen.views.layer_tree import LayerTree
from codegen.views.notation import without_indices

_UNUSED = "no longer used"


class Obstacle(NamedTuple):
    """Why weights do not load. `path` may stand for several instances."""

    path: str
    problem: str
    times: int


def count_weights(tree: LayerTree) -> int:
    return sum(weight.size for weight, _ in tree.weights.values())


def find_obstacles(old: LayerTree, new: LayerTree) -> list[Obstacle]:
    """All that `load_weights` of the new model would refuse in a file of the old."""
    groups: dict[tuple[str, str], list[str]] = {}
    for path, problem in _problems(_shapes(old), _shapes(new)):
        if problem == _UNUSED and new.graph.parts:
            continue  # a part passes over other arrays
        groups.setdefault((without_indices(path), problem), []).append(path)
    return [
        Obstacle(_one_path(paths), problem, len(paths))
        for (_, problem), paths in groups.items()
    ]


def _one_path(paths: list[str]) -> str:
    if len(paths) == 1:
        return paths[0]
    starts, _, ends = zip(*(path.rpartition(".") for path in paths), strict=True)
    if len(set(starts)) == 1:  # whole instances of one `repeat`
        return f"{starts[0]}.{min(ends, key=int)}..{max(ends, key=int)}"
    return without_indices(paths[0])


def _shapes(tree: LayerTree) -> dict[str, list[int]]:
    return {path: list(weight.shape) for path, (weight, _) in tree.weights.items()}


def _problems(
    old: dict[str, list[int]], new: dict[str, list[int]]
) -> Iterator[tuple[str, str]]:
    """A layer that only one model has is named in place of all its weights."""
    for path in new:
        if path in old and old[path] != new[path]:
            yield path, f"{old[path]} → {new[path]}"
    for one, other, problem in (new, old, "missing"), (old, new, _UNUSED):
        known = {start for path in other for start in _starts(path)}
        alone = (
            next(s for s in _starts(p) if s not in known) for p in one if p not in known
        )
        yield from ((start, problem) for start in dict.fromkeys(alone))


def _starts(path: str) -> list[str]:
    parts = path.split(".")
    return [".".join(parts[:length]) for length in range(1, len(parts) + 1)]
