"""The layers of a model as its author sees them: a tree, without the unused ones."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from codegen.dims import BATCH, TensorType
from codegen.ir.nodes import MERGE, Graph, Node, Path, Scope
from codegen.ir.reachability import reach
from codegen.ir.weights import parameters

SECTIONS = ("inputs", "network", "outputs", "losses")


@dataclass(eq=False)
class Layer:
    """An input, a layer, an instance in a `repeat`, a branch, an output or a loss.

    Attributes:
        section: The key of the spec under which it stands.
        children: The layers inside it, in the order of the data flow.
    """

    section: str
    path: Path
    member: Node | Scope
    parent: Layer | None = None
    children: list[Layer] = field(default_factory=list)

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def scope(self) -> Scope | None:
        return self.member if isinstance(self.member, Scope) else None

    @property
    def kind(self) -> str:
        return self.scope.kind if self.scope else "operation"

    @property
    def is_instance(self) -> bool:
        return self.parent is not None and self.parent.kind == "repeat"

    @property
    def control(self) -> Node | None:
        """The node with the options of a loop, or the condition of branches."""
        holder = self.children[0] if self.kind == "branches" else self
        if holder.scope and holder.scope.region and self.kind in ("loop", "branches"):
            return holder.scope.region.control
        return None

    @property
    def class_name(self) -> str:
        if isinstance(self.member, Node):
            return without_activation(self.member).class_name
        if self.member.module:
            return self.member.module.name
        if self.kind == "repeat":
            return self.children[0].class_name
        return self.control.class_name if self.control else self.kind

    @property
    def description(self) -> str:
        spec, module = self.member.spec, self.scope and self.scope.module
        return (spec and spec.description) or (module.description if module else "")

    def walk(self) -> Iterator[Layer]:
        """This layer, and all inside it."""
        yield self
        for child in self.children:
            yield from child.walk()


class LayerTree:
    """The used part of a graph.

    Attributes:
        nodes: Each after its inputs.
        top: The inputs, the layers of the network, the outputs and the losses.
        weights: Each weight by path, and whether it trains.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        inputs = [graph.inputs[name] for name in sorted(graph.inputs)]
        self.nodes = reach([*inputs, *graph.roots])
        self.weights = parameters(self.nodes)
        self.top: list[Layer] = []
        self.layer_of: dict[Node | Scope, Layer] = {}
        self._merges: dict[Node, list[Node]] = {}
        for node in inputs:
            self._add("inputs", node.layer, node, None)
        for node in self.nodes:
            if is_layer(node) and node.scope.kind != "losses":
                self._add("network", node.layer, node, self._layer_around(node.scope))
            elif is_argument(node):
                self._layer_around(node.scope)
            elif node.op is MERGE and node.leaves:
                self._merges.setdefault(node.leaves.control, []).append(node)
        for section, nodes in ("outputs", graph.outputs), ("losses", graph.losses):
            for name in sorted(nodes):
                self._add(section, (name,), nodes[name], None)
        self._sort()

    def merges(self, layer: Layer) -> list[Node]:
        """The results of branches."""
        return self._merges.get(layer.control, []) if layer.control else []

    def result_type(self, layer: Layer) -> TensorType | None:
        """The type of what the layer's bare name stands for, if that is used."""
        if isinstance(layer.member, Node):
            return layer.member.type
        if layer.kind == "repeat":
            return self.result_type(layer.children[-1])
        for merge in self.merges(layer):
            if merge.layer == (*layer.path, "output"):
                return merge.type
        output = next((c for c in layer.children if c.path[-1] == "output"), None)
        x = self.result_type(output) if output else None
        if x is None or layer.kind != "loop" or layer.member.region is None:
            return x
        steps = layer.member.region.dim
        return x.after_batch(steps, steps.batch or x.batch or BATCH)

    def _sort(self) -> None:
        """Puts a layer that holds others where it is complete: after what it reads."""
        places = {node: place for place, node in enumerate(self.nodes)}

        def last_place(layer: Layer) -> int:
            member = layer.member
            own = [member] if isinstance(member, Node) else member.arguments.values()
            inner = map(last_place, layer.children)
            return max([*(places.get(node, 0) for node in own), *inner])

        def place(layer: Layer) -> tuple[int, int]:
            section = SECTIONS.index(layer.section)
            if layer.section != "network":
                return section, 0
            if layer.is_instance:
                return section, int(layer.path[-1])
            return section, last_place(layer)

        self.top.sort(key=place)
        for layer in self.layer_of.values():
            layer.children.sort(key=place)

    def _layer_around(self, scope: Scope) -> Layer | None:
        if scope.parent is None:
            return None
        if scope not in self.layer_of:
            self._add("network", scope.path, scope, self._layer_around(scope.parent))
        return self.layer_of[scope]

    def _add(
        self, section: str, path: Path, member: Node | Scope, parent: Layer | None
    ) -> None:
        layer = self.layer_of[member] = Layer(section, path, member, parent)
        (parent.children if parent else self.top).append(layer)


def is_layer(node: Node) -> bool:
    """Whether it is the value of a layer, rather than a part or an argument of one."""
    return node.spec is not None and node.is_result


def is_argument(node: Node) -> bool:
    """Whether it is an input of the model, of a module or of a subnetwork."""
    return node.scope.arguments.get(node.layer[-1]) is node


def without_activation(node: Node) -> Node:
    """The node of a layer's class, which an `activation` puts below its result."""
    inner = node.inputs[0] if len(node.inputs) == 1 else node
    is_own = inner.layer == node.layer and not inner.is_result and not inner.call
    return inner if is_own and inner.op and "activation" in inner.op.options else node


def without_layer_drop(node: Node) -> Node:
    """An instance's own result, for the node that `layer_drop` puts in its place."""
    return node.inputs[0] if node is node.scope.dropped else node
