"""Moves work out of loops. No dim, weight, value or gradient changes.

What does not depend on the step is computed once, before the loop. What is on no cycle
is computed for all steps at once: before the loop if nothing in it comes first, and
after the loop if nothing in it comes later.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable

from codegen.dims import BATCH, Dim
from codegen.graph.lifting import (
    BROADCAST,
    helper_node,
    lift,
    lifted,
    own_rule,
    replace_dim,
)
from codegen.graph.nodes import COPY, PREV, STACK, Node, Region, internal
from codegen.graph.order import post_order
from codegen.graph.program import Program
from codegen.graph.states import varies
from codegen.layers import CLASSES

SHIFT = internal(
    "shift", "A `prev:` for all steps: the initial value, then the others."
)
UNSTACK = CLASSES["rec_unstack"]
# These read the step's index and keep no state, so the direction is nothing to them.
INDEXED = ("rec_unstack", "step_index", "choice")
_MAX_RANK = 5  # back ends broadcast only so many axes


def optimize(program: Program, enabled: bool = True) -> None:
    """Optimises each loop, inner ones first. Initial values always move out."""
    loops = [n.leaves for n in program.nodes if n.leaves and n is n.leaves.control]
    for loop in sorted(loops, key=lambda loop: -len(list(loop.outwards()))):
        _LoopOptimizer(program, loop).run(enabled)


def on_cycles(nodes: list[Node], before: Callable[[Node], Iterable[Node]]) -> set[Node]:
    """The nodes that depend on themselves (Kosaraju's two searches)."""
    after = _reversed(nodes, before)
    component: dict[Node, Node] = {}
    for root in reversed(list(post_order(nodes, before))):
        if root not in component:
            reached = post_order(
                [root], lambda n: [m for m in after[n] if m not in component]
            )
            component.update(dict.fromkeys(list(reached), root))
    return {n for n in nodes if any(component[m] is component[n] for m in before(n))}


def _reversed(
    nodes: list[Node], before: Callable[[Node], Iterable[Node]]
) -> dict[Node, list[Node]]:
    after = defaultdict(list)
    for node in nodes:
        for earlier in before(node):
            after[earlier].append(node)
    return after


class _LoopOptimizer:
    def __init__(self, program: Program, loop: Region) -> None:
        self.program, self.loop = program, loop
        self.inside = [node for node in program.nodes if loop.holds(node)]
        self.moved: dict[Node, str] = {}
        self.whole: set[Node] = set()  # those that now have all steps

    def run(self, enabled: bool) -> None:
        self._hoist(enabled)
        once = list(self.moved)
        is_searched = self.program.is_search and self.loop.choice is not None
        if enabled and self.loop.end is None and not is_searched:
            self._vectorize()
        remains = any(self.loop.holds(node) for node in self.inside)
        remains = remains or self.loop.end is not None
        for node, phase in self.moved.items() if remains else ():
            phases = self.program.phases
            phases[node] = ((self.loop.scope, phase), *phases.get(node, ()))
        self.program.reorder()
        if enabled:
            self._note(once, remains)

    def _hoist(self, everything: bool) -> None:
        """Moves out what is the same at each step."""
        loop = self.loop
        initial = [n.inputs[0] for n in self.inside if n.op is PREV and n.loop is loop]
        initial += (
            [loop.choice.inputs[i] for i in loop.choice.slots.values()]
            if loop.choice
            else []
        )
        needed = set(post_order(initial, lambda n: n.inputs if loop.holds(n) else ()))
        for node in self.inside:
            is_direct = node.region is loop and not _is_structure(node)
            is_constant = not any(
                map(loop.holds, node.inputs + node.needs)
            ) and not varies(node)
            if node in needed or (everything and is_direct and is_constant):
                node.region, self.moved[node] = loop.parent, "before"
        self.inside = [node for node in self.inside if node not in self.moved]

    def _vectorize(self) -> None:
        inside = set(self.inside)
        held: dict[Node, list[Node]] = defaultdict(list)
        for node in self.inside:
            if node.region is not None and node.region is not self.loop:
                held[node.region.control].append(node)

        def before(node: Node) -> list[Node]:
            inner = (
                [node.leaves.control, *held[node.leaves.control]] if node.leaves else []
            )
            earlier = [*node.inputs, *node.needs, *inner, *filter(None, [node.back])]
            return [other for other in earlier if other in inside]

        after = _reversed(self.inside, before)
        fixed = on_cycles(self.inside, before)
        fixed.update(
            node for node in self.inside if not self._can_vectorize(node, inside)
        )
        later = set(post_order(fixed, after.__getitem__))
        staying = later & set(post_order(fixed, before))
        exits = {node.inputs[0] for node in self.program.nodes if self._is_exit(node)}
        for node in reversed(self.inside):
            if (
                self._is_light(node)
                and node not in exits
                and after[node]
                and staying.issuperset(after[node])
            ):
                staying.add(node)
        self._move(
            {
                n: "after" if n in later else "before"
                for n in self.inside
                if n not in staying
            }
        )

    def _is_light(self, node: Node) -> bool:
        """Whether it costs less in the loop than reading its result step by step."""
        if node.class_name in INDEXED:
            return node.options.get("axis") in (None, self.loop.dim)
        return node.op is COPY or bool(node.op and node.op.fold and not node.is_result)

    def _can_vectorize(self, node: Node, inside: set[Node]) -> bool:
        assert node.op is not None
        if node.region is not self.loop or _is_structure(node) or node.op.mixes_rows:
            return False
        has_state = node.op is PREV or (
            node.facts.stepwise and node.class_name not in INDEXED
        )
        if has_state and self.loop.control.options["direction"] == -1:
            return False
        read_whole = [
            node.inputs[i]
            for name, i in node.slots.items()
            if name in node.op.broadcasts
        ]
        if node.op is UNSTACK or node.class_name == "choice":
            read_whole = node.inputs
        types = [node.type, *(source.type for source in node.inputs)]
        batch = self.loop.dim.batch or BATCH
        return inside.isdisjoint(read_whole) and all(
            len(x.dims) < _MAX_RANK
            and x.batch in (None, batch)
            and not any(
                dim.is_computed and dim.path.startswith(self.loop.scope.name + ".")
                for dim in x.dims
            )
            for x in types
        )

    def _is_exit(self, node: Node) -> bool:
        return node.op is STACK and node.leaves is self.loop

    def _move(self, phases: dict[Node, str]) -> None:
        loop, batch = self.loop, self.loop.dim.batch or BATCH
        self.steps = steps = self._steps_dim()
        self._bridges: dict[Node, Node] = {}
        self.whole.update(phases)
        self.moved.update(phases)
        exits = [node for node in self.program.nodes if self._is_exit(node)]
        for node in phases:
            node.region = loop.parent
        for node, phase in phases.items():
            if node.back is not None:
                node.op, node.inputs, node.back = SHIFT, [*node.inputs, node.back], None
            node.inputs = [self._all_steps(source) for source in node.inputs]
            rule = own_rule(node)
            if node.class_name in INDEXED or node.op is SHIFT:
                rule.options["steps"], node.inferred = steps, lifted(
                    node.type, steps, batch
                )
                if node.op is SHIFT and node.inputs[1] in self.whole:
                    rule.inputs[1] = lifted(rule.inputs[1], steps, batch)
            else:
                if rule.stepwise:
                    replace_dim(rule.options, loop.dim, steps)
                lift(node, steps, batch, self.whole)
                self.moved.update((n, phase) for n in node.inputs if n.op is BROADCAST)
            node.facts.stepwise = False
        for node in self.inside:
            if node not in phases:
                node.inputs = [self._one_step(source) for source in node.inputs]
                node.back = self._one_step(node.back) if node.back else None
                if node.leaves and node.leaves.end and node is node.leaves.control:
                    node.leaves.end = self._one_step(node.leaves.end)
        for node in exits:
            if not loop.holds(node.inputs[0]):
                rule = own_rule(node)
                node.op, node.leaves = BROADCAST, None
                if node.inputs[0] in self.whole:
                    rule.inputs[0] = lifted(rule.inputs[0], loop.dim, batch)

    def _steps_dim(self) -> Dim:
        """The loop's dim, or a copy of it if some step sees that dim whole."""
        axis = self.loop.dim
        readers = (node for node in self.inside if node.class_name not in INDEXED)
        types = (x for node in readers for x in (node.type, *node.facts.inputs))
        if not any(axis in x.dims for x in types):
            return axis
        return axis.but(
            tag=f"steps of {self.loop.scope.name}", recipe=("same", (axis,))
        )

    def _all_steps(self, source: Node) -> Node:
        """What a node that has left the loop reads in place of `source`."""
        if not self.loop.holds(source):
            return source
        if source not in self._bridges:
            stacked = lifted(source.type, self.steps, self.loop.dim.batch or BATCH)
            bridge = helper_node(
                source, STACK, self.loop.parent, stacked, steps=self.steps
            )
            assert self.loop.scope.parent is not None
            bridge.scope, bridge.leaves = self.loop.scope.parent, self.loop
            self._bridges[source] = bridge
            self.whole.add(bridge)
        return self._bridges[source]

    def _one_step(self, source: Node) -> Node:
        """What a node that stays in the loop reads in place of `source`."""
        if source not in self.whole:
            return source
        if source not in self._bridges:
            step = source.type.replace(self.steps)
            bridge = helper_node(
                source, UNSTACK, self.loop, step, axis=self.steps, fill=None
            )
            bridge.scope, bridge.facts.stepwise = self.loop.scope, True
            self._bridges[source] = bridge
        return self._bridges[source]

    def _note(self, once: list[Node], remains: bool) -> None:
        depth, name = len(self.loop.scope.path), self.loop.scope.name.rpartition(".")[2]

        def layers(nodes: Iterable[Node]) -> str:
            real = (n for n in nodes if n.op is not COPY and n.type.constant is None)
            real = (n for n in real if n.is_result or (n.op and n.op.has_weights))
            inner = (n for n in real if n.op is not BROADCAST and len(n.layer) > depth)
            return ", ".join(dict.fromkeys(node.layer[depth] for node in inner))

        whole = [node for node in self.moved if node in self.whole]
        places = {
            "once, before it": layers(once),
            "for all steps, before it": layers(
                n for n in whole if self.moved[n] == "before"
            ),
            "for all steps, after it": layers(
                n for n in whole if self.moved[n] == "after"
            ),
        }
        moved = "; ".join(
            f"{place}: {names}" for place, names in places.items() if names
        )
        text = f"Moved out of the loop `{name}` and computed {moved}." if moved else ""
        if not remains:
            text = f"No step of `{name}` needs an earlier result, so all run at once."
        first = next(
            (
                n
                for n in self.program.nodes
                if n in self.moved and n.type.constant is None
            ),
            None,
        )
        if text and first and self.loop.scope.parent:
            self.program.notes.setdefault(first, []).append((self.loop.scope, text))


def _is_structure(node: Node) -> bool:
    """Whether it starts or ends an inner loop or branch."""
    return node.leaves is not None or node.class_name in ("if", "if_else", "cond")
