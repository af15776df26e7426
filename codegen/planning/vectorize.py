"""Takes nodes out of a loop, to run for all its steps at once."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from codegen.dims import Dim, TensorType
from codegen.ir.nodes import STACK, Node, Region, internal
from codegen.layers.loops import rec_unstack
from codegen.planning.lifting import (
    BROADCAST,
    helper_node,
    lift,
    lift_input,
    lifted,
    replace_dim,
)

SHIFT = internal("shift", "A `prev:` for all steps: the initial value, then the rest.")


def vectorize(
    loop: Region, inside: list[Node], leaving: Collection[Node], exits: list[Node]
) -> Dim:
    """Moves `leaving` out, and bridges the edges that then cross the loop's border.

    Gives the dim that holds their steps.
    """
    border = _Border(loop, _steps_dim(loop, inside), set(leaving))
    for node in leaving:
        node.region = loop.parent
    for node in leaving:
        border.move_out(node)
    for node in inside:
        if node not in leaving:
            border.keep_in(node)
    for node in exits:
        border.bypass(node)
    return border.steps


def _steps_dim(loop: Region, inside: list[Node]) -> Dim:
    """The loop's dim, or a copy of it if some step sees that dim whole."""
    axis = loop.dim
    for node in inside:
        seen = [node.type, *(() if node.reads_index else node.facts.inputs)]
        if any(axis in x.dims for x in seen):
            return axis.but(tag=f"steps of {loop.scope.name}", recipe=("same", (axis,)))
    return axis


class _Border:
    def __init__(self, loop: Region, steps: Dim, leaving: set[Node]) -> None:
        self.loop, self.steps = loop, steps
        self.whole = leaving  # the nodes that have all steps
        self.bridges: dict[Node, Node] = {}

    def move_out(self, node: Node) -> None:
        is_own = node.reads_index or node.back is not None
        if node.back is not None:
            node.op, node.inputs, node.back = SHIFT, [*node.inputs, node.back], None
        node.inputs = [self._all_steps(source) for source in node.inputs]
        if is_own:
            node.settled = node.facts.with_options(steps=self.steps)
            node.inferred = self._lifted(node.type)
            if node.op is SHIFT and node.inputs[1] in self.whole:
                lift_input(node, 1, self.steps, self.loop.batch)
        else:
            if node.facts.stepwise:
                replace_dim(node, self.loop.dim, self.steps)
            whole = [source for source in node.inputs if source in self.whole]
            given = set(node.inputs)
            lift(node, self.steps, self.loop.batch, self.whole)
            for helper in set(node.inputs) - given if self.loop.end else ():
                helper.needs = whole  # its size is known only once the loop has run
        node.settled = replace(node.facts, stepwise=False)

    def keep_in(self, node: Node) -> None:
        node.inputs = [self._one_step(source) for source in node.inputs]
        node.back = self._one_step(node.back) if node.back else None
        if node.leaves and node.leaves.end and node is node.leaves.control:
            node.leaves.end = self._one_step(node.leaves.end)

    def bypass(self, exit_: Node) -> None:
        """Has an exit read its layer directly, if that is no longer in the loop."""
        (source,) = exit_.inputs
        if source in self.whole:
            lift_input(exit_, 0, self.loop.dim, self.loop.batch)
        elif self.loop.holds(source) or self.loop.end is not None:
            return  # the loop has to run, if only to give the lengths
        exit_.op, exit_.leaves = BROADCAST, None

    def _lifted(self, x: TensorType) -> TensorType:
        return lifted(x, self.steps, self.loop.batch)

    def _all_steps(self, source: Node) -> Node:
        """What a node that has left the loop reads in place of `source`."""
        loop = self.loop
        if not loop.holds(source):
            return source
        if source not in self.bridges:
            assert loop.scope.parent is not None
            stacked = self._lifted(source.type)
            bridge = helper_node(source, STACK, loop.parent, stacked, steps=self.steps)
            bridge.scope, bridge.leaves = loop.scope.parent, loop
            bridge.is_result = False
            self.bridges[source] = bridge
            self.whole.add(bridge)
        return self.bridges[source]

    def _one_step(self, source: Node) -> Node:
        """What a node that stays in the loop reads in place of `source`."""
        if source not in self.whole:
            return source
        if source not in self.bridges:
            step = source.type.replace(self.steps)
            bridge = helper_node(source, rec_unstack, self.loop, step, axis=self.steps)
            bridge.scope = self.loop.scope
            bridge.settled = replace(bridge.facts, stepwise=True)
            self.bridges[source] = bridge
        return self.bridges[source]
