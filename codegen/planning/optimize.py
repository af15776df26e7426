"""Moves work out of loops. No dim, weight, value or gradient changes.

What does not depend on the step is computed once, before the loop. What is on no cycle
is computed for all steps at once: before the loop if nothing in it comes first, and
after the loop if nothing in it comes later.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from codegen.ir.frame_search import frame_axis
from codegen.ir.nodes import COPY, PREV, STACK, Node, Region
from codegen.layers.loops import rec_unstack, step_index
from codegen.layers.search import ctc_prefix_score
from codegen.layers.selection import gather
from codegen.ordering import post_order
from codegen.planning.lifting import BROADCAST
from codegen.planning.program import Program, keep_inputs
from codegen.planning.schedule import schedule
from codegen.planning.vectorize import vectorize


def optimize(program: Program, enabled: bool = True) -> None:
    """Optimises each loop, inner ones first. Initial values always move out."""
    loops = [n.leaves for n in program.nodes if n.leaves and n is n.leaves.control]
    loops.sort(key=lambda loop: -len(list(loop.outwards())))
    notes = {loop: _optimize_loop(program, loop, enabled) for loop in loops}
    for loop, (note, moved) in notes.items() if enabled else ():
        anchors = (n for n in program.nodes if n in moved and _can_anchor(n, loop))
        first = next(anchors, None)
        if note and first:
            program.notes.setdefault(first, []).append((loop.scope, note))


def _optimize_loop(
    program: Program, loop: Region, enabled: bool
) -> tuple[str, set[Node]]:
    """Gives a comment on what it has moved, and those nodes."""
    inside = program.inside(loop)
    # A search over frames has no place in its step for what no label changes.
    once = _hoist(loop, inside, enabled or frame_axis(loop) is not None)
    inside = [node for node in inside if loop.holds(node)]
    if enabled and not program.is_stream and frame_axis(loop) is None:
        _unstack_gathers(loop, inside)
    at_once: dict[Node, str] = {}
    is_stepwise = program.is_searched(loop) or program.is_stream
    if enabled and not is_stepwise and not _must_keep_its_place(program, loop):
        exits = [n for n in program.nodes if n.op is STACK and n.leaves is loop]
        at_once = schedule(loop, inside, {node.inputs[0] for node in exits})
        vectorize(loop, inside, at_once, exits)
    moved = dict.fromkeys(once, "before") | at_once
    for node, phase in at_once.items():
        helpers = (n for n in node.inputs if n.op is BROADCAST and not n.is_result)
        moved.update({helper: moved.get(helper, phase) for helper in helpers})
    remains = loop.end is not None or any(map(loop.holds, inside))
    for node, phase in moved.items():
        if remains:
            program.phases[node] = ((loop.scope, phase), *program.phases.get(node, ()))
        if loop.end is None:
            program.left.setdefault(node, []).append(loop.dim)
            node.needs = [*node.needs, *loop.control.needs]  # for the loop's lengths
    program.reorder()
    return _note(loop, once, at_once, remains), set(moved)


def _unstack_gathers(loop: Region, inside: list[Node]) -> None:
    """A `gather` at the step's index is a `rec_unstack`, which copies no sequence."""
    for node in inside:
        if node.op is not gather or node.loop is not loop:
            continue
        x, position = (source.original() for source in node.inputs)
        is_at_step = position.op is step_index and position.loop is loop
        if is_at_step and position.facts.stepwise and not loop.holds(x):
            if x.type.batch == loop.batch and node.options["axis"].kind != "batch":
                keep_inputs(node, [0])
                node.op, node.inputs = rec_unstack, [x]
                node.settled = replace(node.facts.with_options(fill=0), stepwise=True)


def _must_keep_its_place(program: Program, loop: Region) -> bool:
    """Whether it shares a side effect with other layers. A lighter loop may run later."""
    effects = program.effects.items()
    own = {what for node, what in effects if loop.holds(node)}
    return any(what in own for node, what in effects if not loop.holds(node))


def _hoist(loop: Region, inside: list[Node], everything: bool) -> list[Node]:
    """Moves out what is needed before the first step, or all that no step changes."""
    first = [node.inputs[0] for node in inside if node.op is PREV and node.loop is loop]
    first += [node for node in inside if node.traits.precedes_loops]
    first += [
        n.inputs[0] for n in inside if n.op is ctc_prefix_score and n.loop is loop
    ]
    if loop.choice is not None:
        slots = loop.choice.slots.items()
        first += [loop.choice.inputs[i] for name, i in slots if name != "label_score"]
    needed = set(post_order(first, lambda n: n.inputs if loop.holds(n) else ()))
    for node in inside:
        if node in needed or (everything and _is_invariant(node, loop)):
            node.region = loop.parent
    return [node for node in inside if not loop.holds(node)]


def _is_invariant(node: Node, loop: Region) -> bool:
    if node.region is not loop or node.is_structure or node.varies:
        return False
    if loop.end is not None and node.traits.has_poles and node.type.batch:
        return False  # only the loop knows which rows take no step, and may hit a pole
    return not any(map(loop.holds, node.inputs + node.needs))


def _is_shown(node: Node) -> bool:
    return node.type.constant is None


def _can_anchor(node: Node, loop: Region) -> bool:
    """Whether a loop's comment may stand before this node."""
    if loop.parent is None or loop.parent.loop is None:
        return _is_shown(node)
    # An outer loop may have moved it on, and a mere name would leave the comment alone.
    is_name = node.op in (COPY, BROADCAST) or node.traits.reads_index
    return _is_shown(node) and not is_name


def _note(
    loop: Region, once: list[Node], at_once: dict[Node, str], remains: bool
) -> str:
    """The comment that says what was moved."""
    name, depth = loop.scope.path[-1], len(loop.scope.path)
    if not remains:
        return f"No step of `{name}` needs an earlier result, so all run at once."
    before, after = (
        [n for n in at_once if at_once[n] == p] for p in ("before", "after")
    )
    places = {
        "Once, before it": _layer_names(once, depth),
        "For all steps, before it": _layer_names(before, depth),
        "For all steps, after it": _layer_names(after, depth),
    }
    lines = [f"  {place}: {names}." for place, names in places.items() if names]
    return "\n".join([f"Moved out of the loop `{name}`:", *lines]) if lines else ""


def _layer_names(nodes: Iterable[Node], depth: int) -> str:
    """The layers among these nodes that compute something, by their names in the loop."""
    names = (
        node.layer[depth]
        for node in nodes
        if len(node.layer) > depth
        and _is_shown(node)
        and node.op not in (COPY, BROADCAST)
        and (node.is_result or (node.op and node.op.has_weights))
    )
    return ", ".join(dict.fromkeys(names))
