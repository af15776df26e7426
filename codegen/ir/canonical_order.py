"""The order of the canonical text, which side effects and random streams follow too.

It is frozen for format 1, and docs/hash.md defines it.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

from codegen.dims import Dim
from codegen.ir.lazy import Lazy, force
from codegen.ir.nodes import LENGTH, Graph, Node
from codegen.ir.reachability import reach
from codegen.ordering import post_order

# What the canonical text calls each node's value, in the order of that text.
Values = Mapping[Node, str]


def in_canonical_order(graph: Graph) -> tuple[list[Node], list[Node]]:
    """The nodes of the text, and the idle ones: built, but only asked for a size."""
    pending = [*(graph.inputs[name] for name in sorted(graph.inputs)), *graph.roots]

    def before(node: Node) -> list[Node]:
        if node.inferred and node.inferred.constant is not None:
            return []
        if not (node.region or node.leaves or node.needs or node.slots):
            return node.inputs
        if later := forward_edge(node):
            pending.append(later)
        region = node.leaves if is_exit(node) else node.region
        control = [region.control] if region else []
        operands = [node.inputs[index] for index in operand_places(node).values()]
        return [*control, *operands, *length_sources(node)]

    nodes = list(post_order(pending, before))
    if not any(node.needs or node.op is LENGTH for node in nodes):
        return nodes, []
    built, known = reach(graph.roots), set(nodes)
    # Their weights are in the checkpoint all the same, so those belong to the model.
    if weighted := [n for n in built if n not in known and n.facts.weights]:
        pending += sorted(weighted, key=lambda node: node.weights_path)
        nodes = list(post_order(pending, before))
        known = set(nodes)
    return nodes, [node for node in built if node not in known]


def is_loop(node: Node) -> bool:
    return node.leaves is not None and node is node.leaves.control


def is_exit(node: Node) -> bool:
    return node.leaves is not None and node is not node.leaves.control


def forward_edge(node: Node) -> Node | None:
    """A state's next value, or a loop's end."""
    return node.leaves.end if node.leaves and is_loop(node) else node.back


def operand_places(node: Node) -> dict[str, int]:
    """The place of each input: those of `from` by number, then the others by name."""
    count = len(node.inputs) - len(node.slots)
    return {str(i): i for i in range(count)} | dict(sorted(node.slots.items()))


def length_sources(node: Node) -> Iterator[Node]:
    """The `x` of each `dim_of(x)` that brings lengths which only running can find."""
    lazy = [v for _, v in sorted(node.given.items()) if isinstance(v, Lazy)]
    for value in lazy:
        known = {dim for source in node.inputs for dim in source.type.dims}
        if any(d.is_computed and d not in known for d in _dims_in(force(value))):
            yield from value.nodes


def _dims_in(value: Any) -> Iterator[Dim]:
    if isinstance(value, Dim):
        yield value
    elif isinstance(value, tuple):
        for item in value:
            yield from _dims_in(item)


def number_streams(
    nodes: list[Node], as_one: Mapping[Node, Node] | None = None
) -> dict[Node, int]:
    """In canonical order, but with a loop's or a branch's nodes where it is first read.

    `as_one` has the branchings that are to count as another one, by control node.
    """
    as_one = as_one or {}
    places = {node: place for place, node in enumerate(nodes)}
    read_at: dict[Node, int] = {}
    for node in nodes:
        if node.leaves and is_exit(node):
            control = node.leaves.control
            first = read_at.setdefault(as_one.get(control, control), places[node])
            read_at.setdefault(control, first)

    def key(node: Node) -> list[tuple[int, bool]]:
        regions = list(node.region.outwards()) if node.region else []
        return [
            (read_at.get(r.control, len(nodes) + places[r.control]), not r.side)
            for r in reversed(regions)
        ] + [(places[node], False)]

    random = sorted((node for node in nodes if node.is_random), key=key)
    return {node: number for number, node in enumerate(random)}


def ordered_effects(nodes: Iterable[Node]) -> dict[Node, Hashable]:
    """The nodes that change something which another one changes too, each with that."""
    changed: dict[Node, Hashable] = {}
    for node in nodes:
        if node.op and node.op.is_opaque:
            changed[node] = "anything"
        elif not (node.frozen or all(w.trainable for w in node.facts.weights)):
            changed[node] = node.weights_path
    counts = Counter(changed.values())
    return {node: what for node, what in changed.items() if counts[what] > 1}


def branchings_to_keep_apart(values: Values) -> set[Node]:
    """Branchings with equal lines that would not run as one branching does."""
    alike: dict[str, dict[Node, None]] = defaultdict(dict)
    for node in values:
        if node.leaves and node.leaves.kind != "loop":
            alike[values[node.leaves.control]][node.leaves.control] = None
    groups = [list(controls) for controls in alike.values() if len(controls) > 1]
    if not groups:
        return set()
    nodes = list(values)
    as_one = {control: controls[0] for controls in groups for control in controls}
    if number_streams(nodes, as_one) != number_streams(nodes):
        return set(as_one)
    effects = ordered_effects(nodes)
    return {c for group in groups if _is_seen(group, nodes, effects) for c in group}


def _is_seen(
    controls: list[Node], nodes: list[Node], effects: Mapping[Node, Hashable]
) -> bool:
    """Whether some layer can tell how many branchings these are."""
    exits = [
        i for i, n in enumerate(nodes) if n.leaves and n.leaves.control in controls
    ]
    between = nodes[min(map(nodes.index, controls)) : exits[-1]]
    # In a loop, a `cond` with a state runs both sides, and so draws for both.
    draws_for_both = controls[0].traits.opens == "cond" and controls[0].loop is not None
    return any(n in effects or (draws_for_both and n.is_random) for n in between)
