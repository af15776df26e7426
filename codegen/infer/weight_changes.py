"""Settles which weights get adapters, noise and dropout."""

from __future__ import annotations

from typing import Any, NamedTuple

from codegen.diagnostics import Mistake
from codegen.infer.weight_sharing import weighted_node
from codegen.ir.nodes import Graph, Member, Node, Tuning, path_of
from codegen.ir.report import Report
from codegen.ir.weights import base_weights
from codegen.layers.facts import UNKNOWN_WEIGHTS, Adapter, Weight, WeightChange
from codegen.resolve.tuning import (
    inside,
    is_named,
    names_in,
    path_hint,
    position_of,
)

_OPTION_OF_FIELD = {
    "adapter": "lora",
    "noise": "weight_noise",
    "dropout": "weight_dropout",
}


class _Use(NamedTuple):
    """One layer's use of the weight at `path`."""

    member: Member
    path: str
    weight: Weight


# For each use and each field of its `WeightChange`: the value, and the layer that sets it.
_Wishes = dict[tuple[_Use, str], tuple[Any, Member]]


def change_weights(graph: Graph, report: Report) -> None:
    """A change belongs to the weight, so all layers that share it see that change."""
    wishes: _Wishes = {}
    for holder, tuning in graph.tunings.items():
        try:
            _add_wishes(wishes, holder, tuning)
        except Mistake as mistake:
            report.add(mistake, graph.spec.position)
    changes: dict[str, WeightChange] = {}
    for (use, field), (value, holder) in wishes.items():
        change = changes.get(use.path, WeightChange())
        if value and getattr(change, field) not in (None, 0, value):
            option = _OPTION_OF_FIELD[field]
            message = f"the layers that share `{use.path}` differ in `{option}`"
            report.add(Mistake(message), position_of(holder, option))
        elif value:
            changes[use.path] = change._replace(**{field: value})
    for node in graph.nodes if changes else ():
        paths = (path for path, _, _ in base_weights(node))
        node.changes = {p: changes[p] for p in paths if p in changes} or None


def _add_wishes(wishes: _Wishes, holder: Member, tuning: Tuning) -> None:
    """Inner layers come later, and so their noise and dropout win."""
    nodes: dict[Member, Node | None] = {m: weighted_node(m) for m in inside(holder)}
    uses = [
        _Use(member, path, weight)
        for member, node in nodes.items()
        for path, weight, _ in (base_weights(node) if node else ())
        if weight.trainable and weight is not UNKNOWN_WEIGHTS
    ]
    matrices = [use for use in uses if len(use.weight.dims) > 1]
    for field in ("noise", "dropout"):
        if (value := getattr(tuning, field)) is None:
            continue
        chosen = matrices or [use for use in uses if use.weight.name != "bias"]
        if value and not chosen:
            message = f"`{holder.name}` has no weights for `{_OPTION_OF_FIELD[field]}`"
            raise Mistake(
                message, position=position_of(holder, _OPTION_OF_FIELD[field])
            )
        wishes.update({(use, field): (value, holder) for use in chosen})
    if lora := tuning.lora:
        for use in _adapted(holder, lora.paths, matrices):
            if (use, "adapter") in wishes:
                message = f"`{use.path}` has an adapter from an outer `lora` already"
                raise Mistake(message, position=position_of(holder, "lora"))
            trains = use.member in tuning.trained
            adapter = Adapter(lora.rank, lora.alpha / lora.rank, trains)
            wishes[use, "adapter"] = adapter, holder


def _adapted(
    holder: Member, patterns: tuple[str, ...], matrices: list[_Use]
) -> list[_Use]:
    names = {
        use: names_in(holder, (*path_of(use.member), use.weight.name))
        for use in matrices
        if use.weight.name.endswith("weight")
    }
    for pattern in patterns:
        if not any(is_named(own, pattern) for own in names.values()):
            where = "" if pattern == "*" else f" under `{pattern}`"
            raise Mistake(
                f"`{holder.name}` has no matrix{where} for `lora`",
                hint=path_hint(pattern, names.values()),
                position=position_of(holder, "lora"),
            )
    return [use for use in names if any(is_named(names[use], p) for p in patterns)]
