"""Cuts a typed graph down to some of its parts, as `--only` does.

What is left decides a hash, so this is frozen. docs/parts.md defines it.
"""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import partial
from types import MappingProxyType

from codegen.diagnostics import (
    Diagnostic,
    Position,
    Source,
    SpecError,
    did_you_mean,
    quoted_list,
)
from codegen.infer.weight_sharing import hash_forget_biases_once
from codegen.ir.interface import called_outputs, used_inputs
from codegen.ir.nodes import BEST, Graph, Node, Region
from codegen.ir.reachability import inputs_in, places_in, reach
from codegen.ir.weights import parameters
from codegen.layers.loops import rec_unstack
from codegen.layers.losses import weight_decay
from codegen.planning.program import keep_inputs
from codegen.planning.searches import search_needs

Only = str | Iterable[str] | None
Parts = tuple[str, ...]


def named_parts(only: Only) -> Parts:
    """The parts in a fixed order. None of them stands for the whole model."""
    if only is None:
        return ()
    parts = [only] if isinstance(only, str) else list(only)
    if not parts or not all(isinstance(part, str) for part in parts):
        raise ValueError(f"`only` must be a part or a list of parts, not {only!r}")
    return tuple(sorted(set(parts)))


def cut(graph: Graph, parts: Parts) -> Graph:
    """The graph with just these parts. It takes over the nodes, and changes some."""
    if not parts:
        return graph
    if problems := list(_unknown_parts(graph, parts)):
        raise SpecError(problems)
    has_search = "search" in parts
    outputs = graph.outputs if has_search else called_outputs(graph)
    part = replace(
        graph,
        parts=parts,
        outputs={
            name: node
            for name, node in outputs.items()
            if "outputs" in parts or f"outputs.{name}" in parts
        },
        losses=graph.losses if "losses" in parts else {},
        searches=graph.searches if has_search else {},
    )
    forced = _with_targets([*part.outputs.values(), *part.losses.values()])
    for loop in graph.searches.values():
        if not has_search:
            _leave_out_search(loop)
        elif loop.choice not in forced:
            _leave_out_target(loop)
    for node in _second_passes(graph):
        if not has_search or node not in forced:
            keep_inputs(node, places_in(node, has_search))
    part.inputs = _needed_inputs(part, forced)
    _decay_what_is_trained(part)
    hash_forget_biases_once(part)
    return part


@contextmanager
def borrowed_part(graph: Graph, parts: Parts) -> Iterator[Graph]:
    """Like `cut`, for a sweep, which afterwards needs the graph's edges as they were."""
    choices = {loop: loop.choice for loop in graph.searches.values() if loop.choice}
    changed = (*choices.values(), *_second_passes(graph))
    before = {node: copy.copy(node) for node in changed}
    try:
        yield cut(graph, parts)
    finally:
        for loop, choice in choices.items():
            loop.choice = choice
        for node in changed:
            for field in fields(Node):
                setattr(node, field.name, getattr(before[node], field.name))


def _second_passes(graph: Graph) -> list[Node]:
    return [node for node in graph.nodes if node.op is BEST] if graph.searches else []


def _unknown_parts(graph: Graph, parts: Parts) -> Iterator[Diagnostic]:
    outputs = called_outputs(graph)
    groups = {"losses": graph.losses, "search": graph.searches, "outputs": outputs}
    known = [name for name, group in groups.items() if group]
    known += [f"outputs.{name}" for name in sorted(outputs)]
    for part in parts:
        if part in known:
            continue
        hint = f"its parts are {quoted_list(known)}"
        if part.removeprefix("outputs.") in graph.outputs.keys() - outputs.keys():
            hint = "only search gives that output, so take the part `search`"
        elif "," in part:
            hint = "give each part an --only of its own"
        elif part not in groups:
            hint = did_you_mean(part, known) or hint
        message = f"{graph.spec.position.source.name} has no part `{part}`"
        yield Diagnostic(Position(Source("--only", (part,))), message, hint)


def _with_targets(roots: Iterable[Node]) -> list[Node]:
    """What these nodes need when each choice follows its target."""
    return reach(roots, partial(inputs_in, is_search=False))


def _leave_out_search(loop: Region) -> None:
    """The choice becomes a `rec_unstack`, so that even adding search moves no hash."""
    choice, loop.choice = loop.choice, None
    assert choice is not None
    if "target" not in choice.slots:
        return  # then nothing but search needs the loop
    keep_inputs(choice, [choice.slots["target"]])
    options = MappingProxyType({"axis": choice.options["axis"], "fill": None})
    choice.op, choice.slots, choice.given = rec_unstack, {}, {}
    choice.settled = replace(choice.facts, options=options, pairings=())
    choice.needs = [need for need in choice.needs if need is loop.control]


def _leave_out_target(loop: Region) -> None:
    choice = loop.choice
    assert choice is not None
    keep_inputs(choice, places_in(choice, is_search=True))


def _needed_inputs(part: Graph, forced: list[Node]) -> dict[str, Node]:
    names = set(used_inputs(part, forced))
    if part.searches:
        names.update(used_inputs(part, search_needs(part)))
    return {name: node for name, node in part.inputs.items() if name in names}


def _decay_what_is_trained(part: Graph) -> None:
    decays = [node for node in part.losses.values() if node.op is weight_decay]
    if not decays:
        return
    trained = parameters(_with_targets(part.losses.values())).keys()
    spared = parameters(reach(part.roots)).keys() - trained
    for node in decays:
        found = tuple(path for path in node.facts.hashed["paths"] if path in trained)
        if not found:
            message = f"`{node.name}` decays no weight that another loss reaches"
            hint = "with `--only`, it covers just those"
            raise SpecError([Diagnostic(node.position, message, hint)])
        node.settled = node.facts.with_hashed(paths=found)
        if spared:
            starts = _starts(found, node.options["paths"], spared)
            node.settled = node.facts.with_options(paths=starts)


def _starts(
    found: Iterable[str], given: tuple[str, ...] | None, spared: set[str]
) -> tuple[str, ...]:
    """Short paths, each within one that was `given`, that cover no spared weight."""

    def is_under(path: str, start: str) -> bool:
        return f"{path}.".startswith(f"{start}.")

    def shortest(path: str) -> str:
        names = path.split(".")
        starts = (".".join(names[:count]) for count in range(1, len(names) + 1))
        return next(
            start
            for start in starts
            if (not given or any(is_under(start, other) for other in given))
            and not any(is_under(other, start) for other in spared)
        )

    return tuple(dict.fromkeys(map(shortest, found)))
