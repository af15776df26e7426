"""Reads what fine-tuning freezes and changes, and which instances are recomputed."""

from __future__ import annotations

from collections.abc import Iterable

from codegen.checkout import shared_block
from codegen.diagnostics import Mistake, Position, did_you_mean
from codegen.ir.nodes import Graph, Member, Node, Path, Scope, Tuning, path_of
from codegen.ir.report import Report
from codegen.layers.tuning import TUNING_OPTIONS
from codegen.resolve.options import tuning_option


def read_tunings(graph: Graph, report: Report) -> None:
    """Follows `place_weights`, which has frozen what `trainable: false` says."""
    graph.tunings.clear()
    tuned = [
        member
        for scope in (graph.root, *graph.scopes)
        for member in scope.members.values()
        if scope.kind != "repeat"
        and member.spec
        and not TUNING_OPTIONS.keys().isdisjoint(member.spec.options)
    ]
    for step in (_freeze, _recompute, _tune):
        for member in tuned:
            try:
                step(member, graph)
            except Mistake as mistake:
                assert member.spec is not None
                report.add(mistake, member.spec.position)


def _freeze(holder: Member, graph: Graph) -> None:
    layers = [member for member in inside(holder) if member is not holder]
    names = {member: names_in(holder, path_of(member)) for member in layers}
    for pattern in tuning_option(holder, "freeze") or ():
        found = [member for member in layers if is_named(names[member], pattern)]
        if not found and not _has_mistake(holder):
            above = pattern.rpartition(".")[0]
            hint = path_hint(pattern, names.values())
            if not hint or any(
                isinstance(x, Node) and above in names[x] for x in layers
            ):
                hint = (
                    "`freeze` names whole layers in it; `trainable: false` freezes all"
                )
            raise Mistake(
                f"`{holder.name}` has no layer `{pattern}` to freeze",
                hint=hint,
                position=position_of(holder, "freeze"),
            )
        for member in (inner for outer in found for inner in inside(outer)):
            member.frozen = True


def _recompute(holder: Member, graph: Graph) -> None:
    is_set = tuning_option(holder, "recompute")
    for instance in instances(holder):
        if isinstance(instance, Scope) and instance.kind in ("module", "subnetwork"):
            instance.recomputes = is_set
        elif is_set:
            raise needs_instance(holder, "recompute")


def _tune(holder: Member, graph: Graph) -> None:
    """Outer layers come first, so their `lora` freezes the adapters of inner ones."""
    options = ("lora", "weight_noise", "weight_dropout")
    lora, noise, dropout = (tuning_option(holder, option) for option in options)
    if (lora, noise, dropout) == (None, None, None):
        return
    tuning = graph.tunings[holder] = Tuning(lora, noise, dropout)
    for member in inside(holder) if lora else ():
        if not member.frozen:
            tuning.trained.add(member)
        member.frozen = True


def inside(holder: Member) -> list[Member]:
    """The layer itself, and all layers in it."""
    found = [holder]
    for member in found:
        if isinstance(member, Scope):
            arguments = member.arguments
            found += (x for name, x in member.members.items() if name not in arguments)
    return found


def instances(holder: Member) -> list[Member]:
    if isinstance(holder, Scope) and holder.kind == "repeat":
        return list(holder.members.values())
    return [holder]


def names_in(holder: Member, path: Path) -> list[str]:
    """A path as seen from a layer, and from its instance if that layer has `repeat`."""
    depths = {len(path_of(holder)), len(path_of(instances(holder)[0]))}
    return [".".join(path[depth:]) for depth in sorted(depths) if path[depth:]]


def is_named(names: Iterable[str], pattern: str) -> bool:
    path_matches = shared_block("patterns").path_matches  # as in `load_weights`
    return any(path_matches(name, pattern) for name in names)


def path_hint(pattern: str, names: Iterable[list[str]]) -> str | None:
    known = {own[-1].rsplit(".", up)[0] for own in names for up in range(3)}
    return did_you_mean(pattern, sorted(known))


def position_of(member: Member, option: str) -> Position:
    assert member.spec is not None
    return member.spec.options[option].value.position


def needs_instance(member: Member, option: str) -> Mistake:
    return Mistake(
        f"`{option}` needs an instance of a module, or a `subnetwork`",
        hint="put the layers that belong together in one",
        position=position_of(member, option),
    )


def _has_mistake(holder: Member) -> bool:
    """A layer that could not be built may have held the layer that is looked for."""
    return any(isinstance(x, Node) and x.op is None for x in inside(holder))
