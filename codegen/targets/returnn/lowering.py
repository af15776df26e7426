"""Turns the graph into nets: one for each scope, with the layers of its nodes.

RETURNN moves work out of loops by itself, so this starts from the graph as it was
written, not from the programs of `codegen.planning.plan`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import Any

from codegen.diagnostics import Diagnostic, Mistake, SpecError
from codegen.dims import formula as dim_formulas
from codegen.graph import Graph
from codegen.graph.nodes import PREV, Node, Region, Scope
from codegen.graph.order import post_order, reach
from codegen.targets.returnn.formulas import Formula, Source
from codegen.targets.returnn.net import Claim, Layer, Net
from codegen.targets.returnn.op import Op, Value
from codegen.targets.returnn.support import support_of
from codegen.targets.returnn.variables import Variable

# Past this many pieces, a formula goes on in another layer.
_LONGEST_FORMULA = 40


class Lowering:
    """The state of lowering one graph.

    Attributes:
        origins: For each dim with lengths of its own, a layer that has it.
        giving_lengths: Those of `origins` that are read for their lengths.
        weights: For each weight's path: the layer, and the variable by its name in that.
        after_states: The nodes of loops that follow from a `prev:`, other than a label's.
        closers: The ops of `prev:` and of loops, which end after all nodes have a value.
    """

    def __init__(self, graph: Graph, optimize: bool) -> None:
        self.graph, self.optimize = graph, optimize
        self.nodes = reach(graph.roots)
        self.root = Net(graph.root)
        self.values: dict[Node, Value] = {}
        self.origins: dict[dim_formulas.Formula, Layer] = {}
        self.weights: dict[str, tuple[Layer, Variable]] = {}
        self.closers: list[tuple[Op, Callable[[], None]]] = []
        self.readers = Counter(source for node in self.nodes for source in node.inputs)
        self.giving_lengths: set[Layer] = set()
        self.dropped: set[tuple[Source, float]] = set()
        self._nets: dict[Scope, Net] = {graph.root: self.root}
        self._used = set(self.nodes)
        self._ops: dict[Node, Op] = {}
        self._hoisted = _hoisted(self.nodes)
        self._varying = _varying(self.nodes)
        self.after_states = _after_states(self.nodes)
        self._problems: list[Diagnostic] = []

    def run(self) -> None:
        failed: set[Node] = set()
        inputs = sorted(self.graph.inputs.values(), key=lambda n: n not in self._used)
        for node in dict.fromkeys([*inputs, *self.nodes]):
            control = node.leaves or node.region
            earlier = [*node.inputs, *([control.control] if control else [])]
            try:
                if failed.intersection(earlier):
                    failed.add(node)
                    if node.op is not None and node.op.name != "merge":
                        support_of(node)  # it may be refused for reasons of its own
                else:
                    self._lower(node)
            except Mistake as mistake:
                failed.add(node)
                self._report(node, mistake)
        for op, close in self.closers if not failed else ():
            try:
                close()
            except Mistake as mistake:
                self._report(op.node, mistake)
        if self._problems:
            raise SpecError(self._problems)
        for net in reversed(self._nets.values()):
            _give_output(net)

    def net_of(self, scope: Scope) -> Net:
        if scope.kind == "losses":
            return self.root
        if scope not in self._nets:
            assert scope.parent is not None
            parent = self.net_of(scope.parent)
            net = self._nets[scope] = Net(scope, parent)
            options: dict[str, Any] = {"class": "subnetwork", "from": []}
            options["subnetwork"] = net
            if scope.frozen and not scope.parent.frozen:
                options["trainable"] = False
            claim = Claim.FIXED if scope.parent.kind == "repeat" else Claim.SPEC
            net.holder = Layer(parent, scope.path[-1], options, claim)
        return self._nets[scope]

    def open(self, scope: Scope, net: Net) -> None:
        """Sets the net of a scope that is no plain subnetwork."""
        self._nets[scope] = net

    def source(self, node: Node) -> Source:
        """A node's value as a layer."""
        if node not in self.values and node.type.constant is not None:
            self.values[node] = self._ops[node].constant(
                node.type.constant, node.type.dtype
            )
        value = self.values[node]
        if isinstance(value, Formula):
            value = self.values[node] = self._ops[node].result(value)
            value.type = node.type
        return value

    def is_passed(self, argument: Node) -> bool:
        """Whether an input of a module reaches it through its `from`."""
        is_used = argument in self._used and argument.type.constant is None
        return is_used and argument not in self._hoisted

    def varies(self, node: Node, index: int) -> bool:
        """Whether an input changes with the steps of the loop that `node` is in or leaves."""
        return (node.leaves or node.loop) in self._varying[node.inputs[index]]

    def varies_in(self, node: Node, loop: Region) -> bool:
        return loop in self._varying.get(node, ())

    def _lower(self, node: Node) -> None:
        op = self._ops[node] = Op(self, node, self._home(node))
        if node in self._hoisted:
            op.stem = self._hoisted[node].scope.path[-1]
        if node.type.constant is not None:
            if node.is_result and not self.readers[node]:
                self._bind(op, op.constant(node.type.constant, node.type.dtype))
            return
        value = support_of(node).lower(op)
        if value is not None:
            self._bind(op, value)

    def _bind(self, op: Op, value: Value) -> None:
        node = op.node
        is_named = (
            node.is_result and node.leaves is None and bool(node.inputs or op.made)
        )
        if isinstance(value, Formula):
            is_shared = self.readers[node] != 1
            if is_named or is_shared or len(value.parts) > _LONGEST_FORMULA:
                value = op.result(value)
        elif is_named and value not in op.made:
            value = op.layer("copy", "copy", value)
        if isinstance(value, Layer) and value in op.made:
            value.type = node.type
            if is_named and node not in self._hoisted:
                value.wish, value.claim = node.layer[-1], Claim.SPEC
            else:
                value.wish = f"{op.stem}_{node.class_name}"
        self.values[node] = value
        for net in op.net.outwards():
            _place(net)

    def _home(self, node: Node) -> Net:
        loop = self._hoisted.get(node)
        if loop is None:
            return self.net_of(node.scope)
        assert loop.scope.parent is not None
        return self.net_of(loop.scope.parent)

    def _report(self, node: Node, mistake: Mistake) -> None:
        entry = node.entries.get(mistake.option or "")
        position = entry.position if entry else node.position
        self._problems.append(Diagnostic(position, mistake.message, mistake.hint))


def _place(net: Net) -> None:
    """Moves a net's layer behind those that it reads, so that the dict is in order."""
    if net.holder is not None and net.parent is not None:
        layers = net.parent.layers
        if not layers or layers[-1] is not net.holder:
            if net.holder in layers:
                layers.remove(net.holder)
            layers.append(net.holder)


def _give_output(net: Net) -> None:
    """RETURNN builds every subnetwork from its `output`."""
    if net.parent is None or not net.layers or net.results:
        return
    for net_around in net.outwards():
        holder = net_around.holder
        if holder is not None and holder not in holder.net.layers:
            holder.net.layers.append(holder)
    named = [x for x in net.layers if x.wish == "output" and x.claim < Claim.PART]
    if named:
        net.results = [min(named, key=lambda layer: layer.claim)]
        net.results[0].claim = Claim.FIXED
    else:
        last = net.layers[-1]
        output = net.add("output", {"class": "copy", "from": last}, Claim.FIXED)
        net.results = [last, output]


def _varying(nodes: list[Node]) -> dict[Node, set[Region]]:
    """For each node, the loops with whose steps it may change."""
    varying: dict[Node, set[Region]] = {}
    for node in nodes:
        loops = {loop for source in node.inputs for loop in varying[source]}
        is_own = node.op is PREV or node.facts.stepwise or node.is_random or node.leaves
        varying[node] = loops | ({node.loop} if node.loop and is_own else set())
    return varying


def _after_states(nodes: list[Node]) -> set[Node]:
    found: set[Node] = set()
    for node in nodes:
        is_state = node.back is not None and node.back.class_name != "choice"
        if is_state or (node.loop and found.intersection(node.inputs)):
            found.add(node)
    return found


def _hoisted(nodes: list[Node]) -> dict[Node, Region]:
    """The nodes that a loop needs before its first step, each with that loop."""
    hoisted = {}
    for node in nodes:
        loop = node.loop
        if loop is None:
            continue
        first = node.inputs if node.op is PREV else []
        if node is loop.choice:
            first = [node.inputs[index] for index in node.slots.values()]
        for part in post_order(first, lambda n: n.inputs if n.loop else ()):
            if loop.holds(part):
                hoisted[part] = loop
    return hoisted
