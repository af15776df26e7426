"""Gives each node of a program its pace, and delays what comes too early for its reader."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from codegen.diagnostics import Mistake
from codegen.dims import Dim, TensorType
from codegen.dims.formula import Formula
from codegen.ir.frame_search import frame_axis
from codegen.ir.nodes import INPUT, LENGTH, Node, Path, Region
from codegen.ir.reachability import reach
from codegen.planning.program import Program
from codegen.planning.streaming.axis import StreamedAxis
from codegen.planning.streaming.ends import FOLDS, collect, fold
from codegen.planning.streaming.forms import FORMS, Form, is_per_frame, refusal
from codegen.planning.streaming.paces import (
    DELAY,
    KEEPING,
    WAIT,
    Pace,
    check_storable,
    new_dim,
    new_node,
    read_by,
    rename,
    slowest_of,
    with_dim,
)
from codegen.planning.streaming.periodic import SAME, Periodic, combined
from codegen.planning.streaming.regions import (
    Refused,
    check_per_frame,
    check_steps,
    history_in,
    outermost,
    streamed_dims,
)


class Walk:
    """Rewrites a program in place.

    Attributes:
        paces: Of each node that has frames.
        earliest: For each of their frames, the first input frame that it depends on. None
            if that has no bound.
        endings: For each node that comes only at the end, the one that has it wait.
        keepers: The nodes that keep for the end what those need.
    """

    def __init__(self, program: Program, axis: StreamedAxis, source: Node) -> None:
        self.program, self._is_streamed = program, axis.holds
        self.paces: dict[Node, Pace] = {}
        self.earliest: dict[Node, Periodic | None] = {}
        self.endings: dict[Node, Node] = {}
        self.keepers: list[Node] = []
        self._root = Pace(axis.dim, SAME, axis.dim, source)
        self._by_formula: dict[Formula, Pace] = {axis.dim.formula: self._root}
        self._takes: dict[Node, Pace] = {}  # at which each reads its streamed inputs
        self._per_frame: list[Node] = []
        self._types = {node: node.type for node in program.nodes}
        self._collected: dict[Node, Node] = {}
        self._wholes: dict[Formula, Dim] = {}

    def run(self) -> None:
        units: dict[Node, list[Node]] = defaultdict(list)
        for node in self.program.nodes:
            region = outermost(node)
            units[region.control if region else node].append(node)
        for head, nodes in units.items():
            try:
                self._visit(head, nodes)
            except Mistake as mistake:
                raise Refused(head, mistake) from None
        self._wait_before_repeats()
        for node in self._per_frame:
            dim = self.paces[node].dim
            rename(node, self._is_streamed, dim, dim)
            node.needs = [*node.needs, self.paces[node].maker]
        self._delay_inputs()
        self._name_states()

    def _name_states(self) -> None:
        program, taken = self.program, set[Path]()
        for node in reach([*program.results.values(), *self.keepers]):
            is_loop = any(node is loop.control for loop in program.resumed)
            if node.op in KEEPING or "is_streamed" in node.options or is_loop:
                path = (*node.layer, node.call) if node.call else node.layer
                while path in taken:
                    path = (*path[:-1], f"{path[-1]}_")
                taken.add(path)
                program.stream_keys[node] = path

    def _visit(self, head: Node, nodes: list[Node]) -> None:
        own = set(nodes)
        sources = list(
            dict.fromkeys(x for n in nodes for x in n.inputs if x not in own)
        )
        streamed = [source for source in sources if source in self.paces]
        ending = next((self.endings[x] for x in sources if x in self.endings), None)
        dims = [d for node in nodes for d in streamed_dims(node, self._is_streamed)]
        results = [node for node in nodes if node.region is None]
        region = outermost(nodes[-1])
        steps = self._steps_of(region)
        if head.op is INPUT:
            if dims:
                self._place(head, self._root, SAME)
        elif steps or any(self._has_frames(node.type) for node in results):
            if ending is not None:
                message = f"it needs the whole sequence, and a step along it in `{head.name}` reads it"
                hint = "`cumsum` gives a sum over the frames so far"
                raise Refused(ending, Mistake(message, hint=hint))
            pace = self._common_pace(head, streamed, steps or dims[0])
            earliest = self._earliest_of(streamed, pace)
            if region is None:
                self._stream_layer(head, dims[0], pace, earliest)
            else:
                self._stream_region(region, nodes, steps or dims[0], pace, earliest)
        elif dims or ending:
            self._leave_for_the_end(head, nodes, streamed, dims)
            self.endings |= dict.fromkeys(nodes, head if dims else ending or head)

    def _steps_of(self, region: Region | None) -> Dim | None:
        """The streamed dim along which a loop or its search goes."""
        if region is None or region.kind != "loop":
            return None
        axis = frame_axis(region) if self.program.is_searched(region) else region.dim
        return axis if axis is not None and self._is_streamed(axis) else None

    def _has_frames(self, x: TensorType) -> bool:
        dims = list(filter(self._is_streamed, x.dims))
        if dims[1:]:
            raise Mistake(f"it pairs each frame of `{dims[0]}` with all of `{dims[1]}`")
        return bool(dims)

    def _place(self, node: Node, pace: Pace, earliest: Periodic | None) -> None:
        self.paces[node], self.earliest[node] = pace, earliest
        for dim in filter(self._is_streamed, self._types[node].dims):
            self._by_formula.setdefault(dim.formula, pace)

    def _common_pace(self, node: Node, sources: Sequence[Node], axis: Dim) -> Pace:
        """The first at which all these have a frame."""
        formulas = {
            d.formula
            for x in sources
            for d in self._types[x].dims
            if self._is_streamed(d)
        }
        if formulas - {axis.formula} or axis.formula not in self._by_formula:
            raise refusal(node, axis)
        paces = list(dict.fromkeys(self.paces[source] for source in sources))
        if len(paces) < 2:
            return paces[0] if paces else self._by_formula[axis.formula]
        latest = combined(max, [pace.latest for pace in paces])
        for pace in paces:
            if pace.latest.is_never_below(latest):
                return pace
        return slowest_of(node, paces, axis)

    def _earliest_of(self, sources: Sequence[Node], pace: Pace) -> Periodic | None:
        known = [found for x in sources if (found := self.earliest[x])]
        if len(known) < len(sources):
            return None
        return combined(min, known) if known else pace.latest

    def _stream_layer(
        self, node: Node, axis: Dim, pace: Pace, earliest: Periodic | None
    ) -> None:
        is_kept = all(
            d.formula == axis.formula for d in streamed_dims(node, self._is_streamed)
        )
        if is_kept and is_per_frame(node, axis):
            self._takes[node] = pace
            self._per_frame.append(node)
            return self._place(node, pace, earliest)
        if node.class_name not in FORMS:
            raise refusal(node, axis)
        form = Form(node, axis, self._is_streamed, node, pace, pace, self._by_formula)
        FORMS[node.class_name](form)
        self._takes[form.reader] = form.takes
        form.reader.needs = [*form.reader.needs, form.takes.maker]
        if form.gives.origin != pace.origin:
            return self._place(node, form.gives, SAME)
        self._place(
            node, form.gives, earliest and form.first and earliest.after(form.first)
        )

    def _stream_region(
        self,
        region: Region,
        nodes: list[Node],
        axis: Dim,
        pace: Pace,
        earliest: Periodic | None,
    ) -> None:
        if self._steps_of(region):
            check_steps(region, nodes, axis, self._is_streamed)
            self.program.resumed[region] = history_in(region, nodes)
            if any(node.has_state for node in nodes) or region.choice:
                earliest = None
        else:
            check_per_frame(nodes, axis, self._is_streamed)
        region.control.needs = [*region.control.needs, pace.maker]
        for node in nodes:
            if node.region is None and self._has_frames(node.type):
                self._place(node, pace, earliest)
            elif node.region is None and node is not region.control:
                self.endings[node] = node
            self._takes[node] = pace
            rename(node, self._is_streamed, pace.dim, pace.dim)

    def _leave_for_the_end(
        self, head: Node, nodes: list[Node], sources: list[Node], dims: list[Dim]
    ) -> None:
        if not dims:
            return
        named = list(filter(self._is_streamed, head.named_dims()))
        if head.op is LENGTH and not named:
            head.inputs = []  # it is that of another dim
        elif head.class_name in FOLDS:
            pace = self._common_pace(head, sources, dims[0])
            keeper = fold(head, self._is_streamed, pace)
            self._takes[keeper.inputs[0]] = pace
            self.keepers.append(keeper)
        else:
            self._collect_for(nodes, sources, dims)

    def _collect_for(
        self, nodes: list[Node], sources: list[Node], dims: list[Dim]
    ) -> None:
        """Has these nodes read whole sequences, for which the state keeps all frames."""
        if not sources or any(dim.formula != dims[0].formula for dim in dims):
            raise Mistake(f"it derives a sequence of its own from all of `{dims[0]}`")
        whole = self._wholes.setdefault(
            dims[0].formula, new_dim(sources[0], "whole", dims[0])
        )
        for source in sources:
            if source not in self._collected:
                x, pace = self._types[source], self.paces[source]
                keeper, stored = collect(source, x, self._is_streamed, pace, whole)
                self._takes[keeper], self._collected[source] = pace, stored
                self.keepers.append(keeper)
        stored_nodes = [self._collected[source] for source in sources]
        for node in nodes:
            node.inputs = [self._collected.get(x, x) for x in node.inputs]
            node.needs = [x for x in node.needs if x not in self.paces] + stored_nodes
            rename(node, self._is_streamed, whole, whole)

    def _wait_before_repeats(self) -> None:
        """If only an attention's chunks read a layer, the frames may as well wait before it.

        So the first instance of a `repeat` becomes like the others.
        """
        readers = defaultdict(list)
        for reader in self._takes:
            for source in reader.inputs:
                readers[source].append(reader)
        results = set(self.program.results.values())
        for node in reversed(self._per_frame):
            wanted = {self._takes[reader] for reader in readers[node]}
            is_repeated = any(scope.kind == "repeat" for scope in node.scope.outwards())
            if len(wanted) == 1 and node not in results and is_repeated:
                (pace,) = wanted
                if pace.maker.op is WAIT and pace is not self.paces[node]:
                    self._takes[node] = self.paces[node] = pace

    def _delay_inputs(self) -> None:
        delays: dict[tuple[Node, Pace], Node] = {}
        for reader, pace in self._takes.items():
            for place, source in enumerate(reader.inputs):
                if self.paces.get(source, pace) is pace:
                    continue
                if (source, pace) not in delays:
                    delays[source, pace] = self._delayed(source, pace, reader)
                reader.inputs[place] = delays[source, pace]

    def _delayed(self, source: Node, pace: Pace, reader: Node) -> Node:
        own, x = self.paces[source], self._types[source]
        view = with_dim(x, self._is_streamed, own.dim)
        try:
            check_storable(view, own.dim)
        except Mistake as mistake:
            raise Refused(reader, mistake) from None
        result = with_dim(x, self._is_streamed, pace.dim)
        keep = own.backlog_for(pace)
        delay = new_node(
            source, DELAY, result, "delayed", chunk=pace.dim, keep=keep, ahead=0
        )
        delay.needs = [pace.maker]
        # It stands where both the source and the reader can be seen.
        around = [s for s in reader.scope.outwards() if s in source.scope.outwards()]
        delay.scope = next(s for s in around if s.kind != "repeat" and s.region is None)
        depth = len(delay.scope.path)
        delay.layer = source.layer[: depth + 1]
        maker = pace.maker
        if (
            maker.op is WAIT
            and len(maker.scope.path) > depth
            and delay.scope in maker.scope.outwards()
        ):
            maker.scope, maker.layer = delay.scope, delay.layer
        return read_by(delay, source, view)
