"""What the lowerers of one graph share: the nets so far, and facts about its loops.

RETURNN moves work out of loops by itself, so this starts from the graph as it was
written, not from the programs of `codegen.planning.plan`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import Any

from codegen.dims import formula as dim_formulas
from codegen.ir.nodes import CHOICE, PREV, Graph, Node, Region, Scope
from codegen.ir.reachability import reach
from codegen.ordering import post_order
from codegen.returnn.target.formulas import Formula, Source
from codegen.returnn.target.net import Claim, Layer, Net
from codegen.returnn.target.variables import Variable

Value = Source | Formula


class Lowering:
    """The state of lowering one graph.

    Attributes:
        origins: For each dim with lengths of its own, a layer that has it.
        giving_lengths: Those of `origins` that are read for their lengths.
        weights: For each weight's path: the layer, and the variable by its name in that.
        after_states: The nodes of loops that follow from a `prev:`, other than a label's.
        closers: What ends each `prev:` and each loop, once all nodes have a value.
        waiting: For a number or a formula, what makes a layer of it if one is needed.
        hoisted: The nodes that a loop needs before its first step, each with that loop.
    """

    def __init__(self, graph: Graph, optimize: bool) -> None:
        self.graph, self.optimize = graph, optimize
        self.nodes = reach(graph.roots)
        self.root = Net(graph.root)
        self.values: dict[Node, Value] = {}
        self.origins: dict[dim_formulas.Formula, Layer] = {}
        self.weights: dict[str, tuple[Layer, Variable]] = {}
        self.closers: list[tuple[Node, Callable[[], None]]] = []
        self.readers = Counter(source for node in self.nodes for source in node.inputs)
        self.giving_lengths: set[Layer] = set()
        self.dropped: set[tuple[Source, float]] = set()
        self.nets: dict[Scope, Net] = {graph.root: self.root}
        self.used = set(self.nodes)
        self.waiting: dict[Node, Callable[[], Layer]] = {}
        self.hoisted = _hoisted(self.nodes)
        self._varying = _varying(self.nodes)
        self.after_states = _after_states(self.nodes)

    def net_of(self, scope: Scope) -> Net:
        if scope.kind == "losses":
            return self.root
        if scope not in self.nets:
            assert scope.parent is not None
            parent = self.net_of(scope.parent)
            net = self.nets[scope] = Net(scope, parent)
            options: dict[str, Any] = {"class": "subnetwork", "from": []}
            options["subnetwork"] = net
            if scope.frozen and not scope.parent.frozen:
                options["trainable"] = False
            claim = Claim.FIXED if scope.parent.kind == "repeat" else Claim.SPEC
            net.holder = Layer(parent, scope.path[-1], options, claim)
        return self.nets[scope]

    def open(self, scope: Scope, net: Net) -> None:
        """Sets the net of a scope that is no plain subnetwork."""
        self.nets[scope] = net

    def source(self, node: Node) -> Source:
        """A node's value as a layer."""
        if node in self.waiting:
            layer = self.values[node] = self.waiting.pop(node)()
            layer.type = node.type._replace(constant=None)
        value = self.values[node]
        assert not isinstance(value, Formula)
        return value

    def is_passed(self, argument: Node) -> bool:
        """Whether an input of a module reaches it through its `from`."""
        is_used = argument in self.used and argument.type.constant is None
        return is_used and argument not in self.hoisted

    def varies(self, node: Node, index: int) -> bool:
        """Whether an input changes with the steps of the loop that `node` is in or leaves."""
        return (node.leaves or node.loop) in self._varying[node.inputs[index]]

    def varies_in(self, node: Node, loop: Region) -> bool:
        return loop in self._varying.get(node, ())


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
        is_state = node.back is not None and node.back.op is not CHOICE
        if is_state or (node.loop and found.intersection(node.inputs)):
            found.add(node)
    return found


def _hoisted(nodes: list[Node]) -> dict[Node, Region]:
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
