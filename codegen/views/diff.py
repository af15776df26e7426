"""The report on how two models differ, for a terminal or for a pull request."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import zip_longest

from codegen.diagnostics import SpecError
from codegen.network import Network
from codegen.views.changes import Change, Detail, find_changes
from codegen.views.checkpoints import Obstacle, count_weights, find_obstacles
from codegen.views.layer_tree import LayerTree
from codegen.views.notation import one_line, without_indices

_SIGNS = {"added": "+", "removed": "-", "changed": "~"}
_ROLES = {"inputs": "input ", "network": "", "outputs": "output ", "losses": "loss "}
_MOST_OBSTACLES = 8
_MOST_PLACES = 3


class ModelDiff:
    """Two models differ exactly when their hashes do."""

    def __init__(self, old: Network, new: Network) -> None:
        self.is_same = old.hash == new.hash
        self._networks = old, new
        self._trees = LayerTree(old._graph), LayerTree(new._graph)
        self._changes = [] if self.is_same else find_changes(*self._trees)
        self._obstacles = find_obstacles(*self._trees)

    def as_text(self) -> str:
        if self.is_same:
            return f"the same model: {self._hashes()}\n"
        lines = [f"~ {name}: {old} → {new}" for name, old, new in self._settings()]
        for change in self._changes:
            role, place, note = _place(change)
            title = f"{_SIGNS[change.kind]} {role}{place}" + f" ({note})" * bool(note)
            lines.append(title + f": {change.definition}" * bool(change.definition))
            lines += [f"    {name}: {old} → {new}" for name, old, new in change.details]
        if not lines:
            old, new = self._first_difference()
            lines += ["~ the canonical text", f"    was: {old}", f"    now: {new}"]
        lines += ["", f"weights: {self._weights()}", f"checkpoints: {self._verdict()}"]
        lines += [f"    {o.path}: {_problem(o)}" for o in self._shown_obstacles()]
        lines += [f"    {rest}" for rest in self._other_obstacles()]
        lines += [f"training: {verdict}" for verdict in self._training()]
        return "\n".join([*lines, f"hash: {self._hashes()}", ""])

    def as_markdown(self) -> str:
        if self.is_same:
            return f"**The same model:** {_code(self._hashes())}\n"
        lines = ["| Layer | Change | Before | After |", "|---|---|---|---|"]
        rows = [("", *map(_cell, setting)) for setting in self._settings()]
        rows += [row for change in self._changes for row in _table_rows(change)]
        if not rows:
            rows = [("", "canonical text", *map(_cell, self._first_difference()))]
        lines += [f"| {' | '.join(row)} |" for row in rows]
        lines += ["", f"- **Weights:** {self._weights()}"]
        lines += [f"- **Checkpoints:** {self._verdict()}"]
        lines += [
            f"  - {_code(o.path)}: {_problem(o)}" for o in self._shown_obstacles()
        ]
        lines += [f"  - {rest}" for rest in self._other_obstacles()]
        lines += [f"- **Training:** {verdict}" for verdict in self._training()]
        return "\n".join([*lines, f"- **Hash:** {_code(self._hashes())}", ""])

    def _settings(self) -> list[Detail]:
        """The changes at the top of the spec, which no one layer owns."""
        old, new = (tree.graph.spec.initializers for tree in self._trees)
        return [Detail("initializers", old, new)] if old != new else []

    def _hashes(self) -> str:
        return " → ".join(dict.fromkeys(n.hash[:12] for n in self._networks))

    def _weights(self) -> str:
        old, new = map(count_weights, self._trees)
        if old == new:
            return f"{new:,}, as before"
        share = f", {(new - old) / old:+.1%}" if old else ""
        return f"{old:,} → {new:,} ({new - old:+,}{share})"

    def _verdict(self) -> str:
        return "old ones do not load" if self._obstacles else "old ones still load"

    def _training(self) -> list[str]:
        """What becomes of a job that trains the old model's losses, if it has any."""
        old, new = map(_training_hash, self._networks)
        if old is None:
            return []
        if old == new:
            kept = " and its checkpoints" * bool(self._obstacles)
            return [f"goes on, since `--only losses` keeps its hash{kept}"]
        return ["restarts"]

    def _shown_obstacles(self) -> list[Obstacle]:
        return self._obstacles[:_MOST_OBSTACLES]

    def _other_obstacles(self) -> list[str]:
        count = sum(obstacle.times for obstacle in self._obstacles[_MOST_OBSTACLES:])
        return [f"and {count:,} more"] if count else []

    def _first_difference(self) -> tuple[str, str]:
        """What to show if no layer owns the change, as when axes pair differently."""
        old, new = (network._canonical.text.split("\n") for network in self._networks)
        pairs = zip_longest(old, new, fillvalue="")
        return next((one_line(a), one_line(b)) for a, b in pairs if a != b)


def _training_hash(network: Network) -> str | None:
    try:
        return network._other_part("losses").hash
    except SpecError:  # it has no such part
        return None


def _place(change: Change) -> tuple[str, str, str]:
    """What kind of thing changed, its path, and a note on the module around it."""
    first, count = change.layers[0], len(change.layers)
    paths: dict[str, list[str]] = {}
    for layer in change.layers:
        # An option that is written on a `repeat` belongs to that name.
        name = layer.parent.name if layer.is_instance and layer.parent else layer.name
        paths.setdefault(without_indices(name), []).append(name)
    places = [general if len({*own}) > 1 else own[0] for general, own in paths.items()]
    place = ", ".join(places[:_MOST_PLACES] + ["..."] * (len(places) > _MOST_PLACES))
    around = first.parent
    while around and not (around.scope and around.scope.module):
        around = around.parent
    notes = [f"in {around.class_name}"] if around else []
    notes += [f"{count} instances"] * (count > 1)
    return _ROLES[first.section], place, ", ".join(notes)


def _problem(obstacle: Obstacle) -> str:
    return obstacle.problem + f" ({obstacle.times} times)" * (obstacle.times > 1)


def _table_rows(change: Change) -> Iterator[tuple[str, ...]]:
    role, place, note = _place(change)
    # A module's name may be `__this__`, which would turn bold.
    layer = role + _cell(place) + f" ({note})".replace("_", r"\_") * bool(note)
    if change.kind == "added":
        yield layer, "added", "", _cell(change.definition)
    elif change.kind == "removed":
        yield layer, "removed", _cell(change.definition), ""
    for index, detail in enumerate(change.details):
        yield "" if index else layer, *map(_cell, detail)


def _code(text: str) -> str:
    """A code span, in which Markdown reads nothing as markup."""
    ticks = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    space = " " * ("`" in text)
    return f"{ticks}{space}{text}{space}{ticks}"


def _cell(text: str) -> str:
    return _code(text).replace("|", r"\|")
