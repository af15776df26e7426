"""Pass 2: the dims and the dtype of every node.

Outside loops each node is visited once. In a loop, each state starts unknown and only
grows; a work list revisits what depends on a state that grew. Mistakes in a loop are
held back until nothing grows any more.
"""

from __future__ import annotations

import heapq
from collections import defaultdict

from codegen.diagnostics import Mistake
from codegen.dims import UNKNOWN, UNKNOWN_TYPE, TensorType
from codegen.infer import states
from codegen.infer.cache import SharedRules
from codegen.ir.nodes import DONE, PREV, Graph, Node
from codegen.ir.reachability import dependencies
from codegen.ir.report import Report
from codegen.layers.loops import rec
from codegen.ordering import post_order


def infer(graph: Graph, report: Report, rules: SharedRules) -> list[Node]:
    """Types a sorted graph. Gives the nodes that it visited, once for each visit."""
    inference = _Inference(graph, report, rules)
    inference.run()
    return inference.visits


def _read_by(node: Node) -> list[Node]:
    """The nodes whose types its own type follows from."""
    if node.op is DONE:
        return [node.loop.control] if node.loop else []
    return dependencies(node)


class _Inference:
    def __init__(self, graph: Graph, report: Report, rules: SharedRules) -> None:
        self.graph, self.report, self.rules = graph, report, rules
        self.visits: list[Node] = []
        self.failures: dict[Node, Mistake] = {}
        self.index: dict[Node, int] = {}
        self.readers: dict[Node, list[Node]] = defaultdict(list)
        self.work: list[int] = []
        self.queued: set[int] = set()

    def run(self) -> None:
        looped: list[Node] = []
        for node in self.graph.nodes:
            if node.region is not None and node.loop is not None:
                looped.append(node)
                continue
            if looped:
                self._solve(looped)
                looped = []
            if self.rules.recall(node):
                continue
            self._visit(node)
            if self.failures:
                self._fail(node, self.failures.pop(node))

    def _fail(self, node: Node, mistake: Mistake) -> None:
        entry = node.entries.get(mistake.option or "")
        self.report.add(
            mistake, entry.value.position if entry else node.position, node.scope
        )
        node.inferred = None

    def _visit(self, node: Node) -> None:
        self.visits.append(node)
        if self.failures:
            self.failures.pop(node, None)
        for other in _read_by(node):
            # A loop that fails has no steps, on which its layers could go on.
            if other.inferred is None or (other in self.failures and other.op is rec):
                node.inferred = None
                return
        try:
            node.inferred = self.rules.apply(node) if node.op else None
        except Mistake as mistake:
            self.failures[node] = mistake
            node.inferred = UNKNOWN_TYPE

    def _solve(self, nodes: list[Node]) -> None:
        """Finds the fixed point of the nodes of one loop, and of any loops in it.

        It ends: only a state that grows puts earlier nodes back on the work list, and
        `states.grown` allows a bounded number of steps for each.
        """
        self.index = {node: index for index, node in enumerate(nodes)}
        self.readers.clear()
        for node in nodes:
            for earlier in filter(None, (node.back, *_read_by(node))):
                self.readers[earlier].append(node)
        previous = [node for node in nodes if node.op is PREV]
        self.work, self.queued = list(range(len(nodes))), set(range(len(nodes)))
        self._drain(nodes)
        early = {n: m.message for n, m in self.failures.items() if _is_own(m, n)}
        # An `initial` is a lower bound too, but it comes last: a wrong one should be
        # blamed itself, not the layers that it would mislead.
        for node in previous:
            if node.inferred is not None and node.inputs[0].inferred is not None:
                self._grow(node, states.seeded(node))
        self._drain(nodes)
        self._settle_counters(nodes, previous, early)
        self._report_root_causes(nodes, previous, early)

    def _settle_counters(
        self, nodes: list[Node], previous: list[Node], early: dict[Node, str]
    ) -> None:
        """Gives a counter one number for each row, unless a layer needs more dims."""
        counters = [node for node in previous if states.is_counter(node)]
        # Those that had to wait meet their own mistakes only now.
        failed = {*self.failures, *(node for node in nodes if node.inferred is None)}
        for node in counters:
            self._grow(node, states.narrowest(node))
        self._drain(nodes)
        misled = [node for node in self.failures if node not in failed]
        if self._lasting(nodes, early):  # that mistake is why the state was unknown
            return
        causes = post_order(misled, dependencies)
        for node in [node for node in causes if node in counters][:1]:
            self._fail(node, states.cannot_infer(node))

    def _drain(self, nodes: list[Node]) -> None:
        while self.work:
            index = heapq.heappop(self.work)
            self.queued.remove(index)
            node = nodes[index]
            before = node.inferred
            if node.op is PREV and before is not None:
                self.visits.append(node)
                if node.back and node.back.inferred is not None:
                    self._grow(node, states.as_state(node, node.back.inferred))
                continue
            self._visit(node)
            if node.op is PREV and node.inferred is not None:
                self._push(node)
            if not _same(before, node.inferred):
                self._wake_readers(node)

    def _grow(self, node: Node, candidate: TensorType) -> None:
        grown = states.grown(node, candidate)
        if grown is not None:
            node.inferred = grown
            self._wake_readers(node)

    def _wake_readers(self, node: Node) -> None:
        for reader in self.readers[node]:
            self._push(reader)

    def _push(self, node: Node) -> None:
        if self.index[node] not in self.queued:
            self.queued.add(self.index[node])
            heapq.heappush(self.work, self.index[node])

    def _report_root_causes(
        self, nodes: list[Node], previous: list[Node], early: dict[Node, str]
    ) -> None:
        """`early` has the failures from before the states knew their `initial`."""
        broken = [node for node in nodes if node.inferred is None]
        failed = [node for node in nodes if node in self.failures]
        unknown = [n for n in previous if n.inferred and states.is_open(n.inferred)]
        tainted = set(post_order(broken + failed + unknown, self.readers.__getitem__))
        causes = self._first_failures(nodes)
        certain = [n for n in causes if tainted.isdisjoint(dependencies(n))]
        if certain or broken:
            blamed = {node: self.failures[node] for node in certain}
        elif lasting := self._lasting(nodes, early):
            # It left its state to `initial` alone, which may have misled the others.
            blamed = {lasting[0]: self.failures[lasting[0]]}
        else:
            blamed = self._likeliest(causes, unknown)
        for node in previous:
            mistake = None if node in tainted else states.check(node)
            if mistake:
                blamed[node] = mistake
        for node, mistake in blamed.items():
            self._fail(node, mistake)
        for node in post_order([*tainted, *blamed], self.readers.__getitem__):
            node.inferred = None
        self.failures.clear()

    def _lasting(self, nodes: list[Node], early: dict[Node, str]) -> list[Node]:
        """The nodes that fail as they did before any state was guessed."""
        failed = [node for node in nodes if node in self.failures]
        return [
            node for node in failed if self.failures[node].message == early.get(node)
        ]

    def _first_failures(self, nodes: list[Node]) -> list[Node]:
        """The failures that follow no other in the same step."""
        spoilt: set[Node] = set()
        first = []
        for node in nodes:
            if not spoilt.isdisjoint(_read_by(node)):
                spoilt.add(node)
            elif node in self.failures:
                spoilt.add(node)
                first.append(node)
        return first

    def _likeliest(
        self, causes: list[Node], unknown: list[Node]
    ) -> dict[Node, Mistake]:
        """One mistake, where each may follow from another through a state."""
        for node in causes:
            if _knows_inputs(node):
                return {node: self.failures[node]}
        if unknown:
            return {unknown[0]: states.cannot_infer(unknown[0])}
        return {node: self.failures[node] for node in causes[:1]}


def _is_own(mistake: Mistake, node: Node) -> bool:
    """Whether it owes nothing to a dim that is not known yet."""
    if mistake.option and str(UNKNOWN) not in mistake.message:
        return True
    return _knows_inputs(node)


def _knows_inputs(node: Node) -> bool:
    return all(x.inferred and not states.is_open(x.inferred) for x in node.inputs)


def _same(one: TensorType | None, other: TensorType | None) -> bool:
    if one is None or other is None:
        return one is other
    return one == other and [d.path for d in one.dims] == [d.path for d in other.dims]
