"""Turns a loop over labels into a search over frames.

A step of that search has three parts. The layers before the choice run for the hypotheses
that have just gained a label, and their results are kept in the state. Then `from` is
computed from those for one frame, and the beam chooses. The layers after the choice run
for the hypotheses that it has extended.
"""

from __future__ import annotations

import copy
from dataclasses import replace

from codegen.dims import BEAM, Dim, TensorType
from codegen.ir.frame_search import (
    frame_axis,
    frame_nodes,
    is_copy_in_search,
    needed_in_step,
)
from codegen.ir.nodes import COPY, PREV, Node, Region, Scope, internal
from codegen.layers import CLASSES, LayerClass
from codegen.layers.facts import Facts
from codegen.planning.beams import ignore_axis
from codegen.planning.counting import count_steps_by_row
from codegen.planning.lifting import helper_node, lift, lift_input, lifted
from codegen.planning.program import Program
from codegen.planning.searches import RECORD

FLAG = internal(
    "beam_flag", "Which hypotheses are new, or which the choice has extended."
)
FRAME = internal("frame", "The frame of its input that the search has come to.")
KEEP = internal("keep", "Its input where that has run, and elsewhere what it last was.")
KEPT = internal("kept", "What its `keep` has for the hypotheses after the choice.")
PEEK = internal("peek", "The value of a `prev:` that another node starts and advances.")
CLOSE = internal("close", "Ends a branch that only advances states.")


def search_over_frames(program: Program, loop: Region) -> None:
    ignore_axis(loop, program.inside(loop))
    count_steps_by_row(program, loop)
    _Rewriter(program, loop).run()
    program.reorder()


class _Rewriter:
    def __init__(self, program: Program, loop: Region) -> None:
        axis = frame_axis(loop)
        assert loop.choice is not None and axis is not None
        self.program, self.loop, self.choice, self.axis = (
            program,
            loop,
            loop.choice,
            axis,
        )
        (self.result,) = (n for n in program.results.values() if n.leaves is loop)
        self.inside = program.inside(loop)
        self.new = self._branch("new")
        self.grown = self._branch("grown")
        self.grown.control.inputs[0].needs = [self.choice]
        self.early: set[Node] = set()
        self.kept: dict[Node, Node] = {}
        self.with_beam: set[Node] = set()

    def run(self) -> None:
        loop, choice = self.loop, self.choice
        frames = frame_nodes(loop, self.axis)
        read = [*choice.inputs, *(x for node in frames for x in node.inputs)]
        self.early = needed_in_step(
            loop, (x for x in read if x not in frames), self.inside
        )
        states = [n for n in self.inside if n.op is PREV and n.region is loop]
        late = [n for n in self.inside if n not in self.early and n is not choice]
        records = [node for node in late if node.op is RECORD]
        late = [node for node in late if node.op is not RECORD]
        writers = {
            state: copy.copy(state) if state in self.early else state
            for state in states
        }

        self._choose_by_frame(frames)
        for node in self.early:
            self._move(node, self.new)
        for node in dict.fromkeys([*late, *writers.values()]):
            self._move(node, self.grown)
            node.inputs = [self._after_choice(x, writers) for x in node.inputs]
            node.back = self._after_choice(node.back, writers) if node.back else None
        for state in self.early.intersection(states):
            state.op, state.inputs, state.back = PEEK, [], None
        for record in records:
            (source,) = record.inputs
            source = source.original() if source.original() in self.early else source
            if source in self.early and source not in writers:
                source = self._kept(source, loop)
            else:
                source = self._keep(self._after_choice(source, writers), self.grown)
            record.inputs, record.needs = [source], [choice]
            lift_input(record, 0, BEAM, loop.batch)
        before = [keep for keep in self.kept.values() if keep.leaves is self.new]
        choice.needs = [*choice.needs, *before]
        close = self._helper(choice, CLOSE, loop, TensorType(()))
        close.inputs, close.leaves = list(writers.values()), self.grown
        self.result.inputs += [close] if writers else []

    def _choose_by_frame(self, frames: list[Node]) -> None:
        """Gives the choice copies of these layers that work on one frame of all slots."""
        choice, batch, axis = self.choice, self.loop.batch, self.axis
        twins: dict[Node, Node] = {}

        def one_frame(source: Node, has_frames: bool = True) -> Node:
            if source in twins:
                return twins[source]
            found = self._keep(source, self.new) if source in self.early else source
            if has_frames and axis in source.type.dims:
                frame = self._helper(
                    found, FRAME, self.loop, found.type.replace(axis), axis=axis
                )
                self.with_beam |= {frame} if found in self.with_beam else set()
                found = frame
            twins[source] = found
            return found

        for node in frames:
            twin = copy.copy(node)
            twin.inputs, twin.needs = list(map(one_frame, node.inputs)), []
            twins[node], twin.inferred = twin, node.type.replace(axis)
            twin.settled = _without(node.facts, axis)
            if is_copy_in_search(node, axis):
                twin.op, twin.settled = COPY, Facts(twin.facts.inputs)
            if not self.with_beam.isdisjoint(twin.inputs):
                lift(twin, BEAM, batch, self.with_beam)
                self.with_beam.add(twin)
        choice.inputs = [
            one_frame(x, index == 0) for index, x in enumerate(choice.inputs)
        ]
        choice.settled = choice.facts.with_input(
            0, choice.facts.inputs[0].replace(axis)
        )
        for index, source in enumerate(choice.inputs):
            if source in self.with_beam:
                lift_input(choice, index, BEAM, batch)
        choice.inferred = lifted(choice.type, BEAM, batch)
        choice.needs = [need for need in choice.needs if not self.loop.holds(need)]

    def _after_choice(self, source: Node, writers: dict[Node, Node]) -> Node:
        """What a layer after the choice reads in place of `source`."""
        if source in writers:
            return writers[source]
        return self._kept(source, self.grown) if source in self.early else source

    def _kept(self, source: Node, region: Region) -> Node:
        """A layer from before the choice, for the hypotheses after it."""
        batch = self.loop.batch
        whole = lifted(source.type, BEAM if region is self.loop else batch, batch)
        kept = self._helper(source, KEPT, region, whole)
        kept.inputs, kept.needs = [self._keep(source, self.new)], [self.choice]
        return kept

    def _keep(self, source: Node, region: Region) -> Node:
        if source not in self.kept:
            whole = lifted(source.type, BEAM, self.loop.batch)
            keep = self.kept[source] = self._helper(source, KEEP, self.loop, whole)
            keep.leaves, keep.serial = region, -2 - len(self.kept)
            self.with_beam.add(keep)
        return self.kept[source]

    def _move(self, node: Node, region: Region) -> None:
        """Inner regions move with the nodes that they hold."""
        if node.region is self.loop:
            node.region = region
        inner = node.region.outwards() if node.region else ()
        for each in (*inner, *([node.leaves] if node.leaves else ())):
            if each.parent is self.loop and each not in (self.new, self.grown):
                each.parent = region

    def _branch(self, name: str) -> Region:
        """For the hypotheses that the beam's flag of this name picks."""
        loop, rows = self.loop, TensorType((self.loop.batch, BEAM), "bool")
        flag = self._helper(self.choice, FLAG, loop, rows, name=name)
        flag.inputs, flag.layer = [], (*loop.scope.path, f"is_{name}")
        flag.settled, flag.is_result = replace(flag.facts, inputs=()), True
        control = self._helper(flag, CLASSES["if"], loop, TensorType(()))
        control.settled = control.facts.with_options(**CLASSES["if"].defaults)
        scope = Scope(
            "branch", (*loop.scope.path, name), loop.scope, loop.scope.environment
        )
        region = Region("rows", scope, loop, control, loop.done)
        self.program.regions.append(region)
        return region

    def _helper(
        self,
        source: Node,
        op: LayerClass,
        region: Region,
        result: TensorType,
        **options: object,
    ) -> Node:
        node = helper_node(source, op, region, result, **options)
        node.scope, node.is_result = self.loop.scope, False
        return node


def _without(facts: Facts, axis: Dim) -> Facts:
    inputs = (x.replace(axis) if axis in x.dims else x for x in facts.inputs)
    return replace(facts, inputs=tuple(inputs))
