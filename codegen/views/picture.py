"""What the picture of a model shows: boxes, groups of boxes, and arrows."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from codegen.dims import BATCH, Dim, TensorType
from codegen.ir.nodes import COPY, MERGE, PREV, STACK, Graph, Node
from codegen.layers.dense import embedding
from codegen.views.layer_tree import (
    Layer,
    LayerTree,
    is_argument,
    without_activation,
    without_layer_drop,
)
from codegen.views.notation import Expressions, class_text, one_line, without_indices

Role = Literal["input", "output", "attention", "norm", "embedding", "weights", "plain"]
FILLS: dict[Role, str] = {
    "input": "#ffffff",
    "output": "#ffffff",
    "attention": "#fde0b8",
    "norm": "#f4f4c6",
    "embedding": "#fadde1",
    "weights": "#cbe5f7",
    "plain": "#eeeeee",
}
_LINE_WIDTH = 34


@dataclass(eq=False)
class Box:
    """A layer. With `inside`, a module, a loop or a branch that is drawn open."""

    key: str
    title: str
    lines: list[str]
    role: Role = "plain"
    description: str = ""
    inside: list[Box] = field(default_factory=list)
    is_control_flow: bool = False


@dataclass(frozen=True)
class Arrow:
    """A tensor.

    Attributes:
        is_previous: It comes from the previous step of a loop.
        enters_loop: It comes from a layer outside the loop that it goes to.
    """

    source: Box
    target: Box
    dims: str
    is_previous: bool
    enters_loop: bool


class Picture:
    """A `repeat` is drawn as one instance. `depth` is the number of levels to show."""

    def __init__(self, graph: Graph, depth: int | None = None) -> None:
        self._tree, self._depth = LayerTree(graph), depth
        self._used = set(self._tree.nodes)
        self._count = 0
        self._box_of: dict[Node, Box] = {}
        self._closed: set[Box] = set()  # groups that are drawn as one box
        self._reads: list[tuple[Node, Node]] = []  # each reader, and what it reads
        self.description = one_line(graph.spec.description)
        self.boxes = [self._draw([layer], 1) for layer in self._tree.top]
        self.arrows = self._arrows()

    def _draw(self, layers: list[Layer], depth: int) -> Box:
        """One box for a layer in all instances, of which it shows the first."""
        layer, times = layers[0], ""
        name = layer.path[-1]
        if layer.kind == "repeat":
            times = f" × {len(layer.children)}"
            layers = [instance for same in layers for instance in same.children]
            layer = layers[0]
        box = self._box(name, _caption(layer) + times, _role(layer))
        box.description = one_line(layer.description)
        if not layer.children or depth == self._depth:
            if layer.scope:
                self._closed.add(box)
            for inner in (inner for same in layers for inner in same.walk()):
                self._close(inner, box)
            return box
        box.is_control_flow = layer.kind in ("loop", "branches", "branch")
        box.inside += self._helpers(layers)
        by_name: dict[str, list[Layer]] = {}
        for child in (child for same in layers for child in same.children):
            by_name.setdefault(child.path[-1], []).append(child)
        box.inside += [self._draw(same, depth + 1) for same in by_name.values()]
        return box

    def _box(self, title: str, caption: str, role: Role = "plain") -> Box:
        self._count += 1
        lines = textwrap.wrap(caption, _LINE_WIDTH, max_lines=4, placeholder=" ...")
        return Box(f"n{self._count}", title, lines, role)

    def _close(self, layer: Layer, box: Box) -> None:
        """Has `box` stand for a layer, and read what that reads."""
        own = [layer.member] if isinstance(layer.member, Node) else []
        for node in [*own, *(node for _, node, _ in self._parts(layer))]:
            self._place(node, box)

    def _place(self, node: Node, box: Box) -> None:
        self._box_of[node] = box
        # A limit on the steps is no data, and its arrow would cross the whole picture.
        limit = node.slots.get("max_steps")
        self._reads += [(node, x) for i, x in enumerate(node.inputs) if i != limit]
        if node.op is MERGE and node.leaves:
            self._reads.append((node, node.leaves.control))

    def _helpers(self, layers: list[Layer]) -> list[Box]:
        boxes: dict[str, Box] = {}
        for layer in layers:
            for title, node, caption in self._parts(layer):
                if title not in boxes:
                    boxes[title] = self._box(title, caption)
                self._place(node, boxes[title])
        return list(boxes.values())

    def _parts(self, layer: Layer) -> Iterator[tuple[str, Node, str]]:
        """The title, node and caption of what a group computes besides its layers."""
        scope = layer.scope
        if scope is None or scope.parent is None:
            return
        outside = Expressions(scope.parent, with_options=False)
        for place, (name, node) in enumerate(scope.arguments.items()):
            if node in self._used and _is_computed(node.inputs[0]):
                # The later instances of a `repeat` get the previous one's result.
                is_chained = scope.parent.kind == "repeat" and place == 0
                is_once = is_chained and len(scope.parent.members) > 1
                title = f"{name}, first time only" if is_once else name
                yield title, node, outside.operand(node.inputs[0])
        if (control := layer.control) is None:
            return
        if condition := control.tensor("cond"):
            yield "cond", control, outside.operand(condition)
        if scope.kind == "loop" and scope.region and (end := scope.region.end):
            if _is_computed(end):
                yield "end", end, Expressions(scope, with_options=False).operand(end)
        for merge in self._tree.merges(layer):
            yield ".".join(merge.layer[len(layer.path) :]), merge, "merge"

    def _arrows(self) -> list[Arrow]:
        arrows: dict[tuple[Box, Box, bool], Arrow] = {}
        for reader, read in self._reads:
            for source, x, is_previous in self._origins(read):
                ends = self._box_of[source], self._box_of[reader]
                is_state = is_previous and ends[0] not in self._closed
                if (ends[0] is ends[1] and not is_state) or _joins_instances(
                    source, reader
                ):
                    continue
                enters_loop = reader.loop is not None and source.loop is None
                arrow = Arrow(*ends, _dims(x), is_previous, enters_loop)
                arrows.setdefault((*ends, is_previous), arrow)
        return list(arrows.values())

    def _origins(self, read: Node) -> Iterator[tuple[Node, TensorType, bool]]:
        """The drawn nodes behind a tensor, their types there, and if `prev:` is between."""
        pending: list[tuple[Node, TensorType | None, bool]] = [(read, None, False)]
        seen = set()
        while pending:
            node, stacked, is_previous = pending.pop()
            node = without_layer_drop(node)
            if (node, is_previous) in seen:
                continue
            seen.add((node, is_previous))
            if node in self._box_of:
                yield node, stacked or node.type, is_previous
                continue
            if node.back:
                pending.append((node.back, None, True))
            stacked = stacked or node.type if node.op is STACK else None
            pending += [(n, stacked, is_previous) for n in reversed(node.inputs)]


def _is_computed(node: Node) -> bool:
    """Whether it is an expression, rather than just the name of a tensor."""
    node = without_layer_drop(node)
    return not node.is_result and node.op not in (PREV, COPY)


def _joins_instances(source: Node, reader: Node) -> bool:
    """Whether it goes from one instance of a `repeat` to another, which `× N` says."""
    for one, other in zip(source.layer, reader.layer, strict=False):
        if one != other:
            return one.isdecimal() and other.isdecimal()
    return False


def _dims(x: TensorType) -> str:
    """Leaves out `batch`, which nearly every tensor has."""
    return " × ".join(_dim(dim) for dim in x.dims if dim != BATCH)


def _dim(dim: Dim) -> str:
    if dim.is_static:
        return str(dim.size)
    origin = dim
    while "." in origin.path and origin.parent:
        origin = origin.parent
    # The mark says that it descends from that dim, as a subsampled axis does.
    return without_indices(str(origin)) + "′" * (origin != dim)


def _caption(layer: Layer) -> str:
    member = layer.member
    if not isinstance(member, Node):
        if layer.kind == "loop" and member.region and not member.region.end:
            return f"loop over {_dim(member.region.dim)}"
        return {"loop": "loop", "branch": ""}.get(layer.kind, layer.class_name)
    if is_argument(member):
        return ""
    node = without_activation(member)
    if node.op is COPY and layer.section == "outputs":
        return ""
    expressions = Expressions(member.scope, with_options=False)
    sources = node.inputs[: len(node.inputs) - len(node.slots)]
    text = node.class_name
    if class_text(node) == "eval":
        text = expressions.definition(node)
    elif any(map(_is_computed, sources)):
        text += f"({', '.join(map(expressions.operand, sources))})"
    if node.options.get("causal"):
        text = f"causal {text}"
    return text if node is member else f"{text}, {member.class_name}"


def _role(layer: Layer) -> Role:
    if layer.section != "network":
        return "input" if layer.section == "inputs" else "output"
    nodes = [
        without_activation(n.member) for n in layer.walk() if isinstance(n.member, Node)
    ]
    weighted = [node for node in nodes if node.facts.weights]
    if layer.scope or not weighted or weighted[0].op is None:
        return "weights" if weighted else "plain"
    op = weighted[0].op
    if op.family == "attention":
        return "attention"
    if op is embedding:
        return "embedding"
    return "norm" if op.family == "normalization" else "weights"
