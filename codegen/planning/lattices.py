"""Marks the layers that make a transducer's lattice, if nothing but its loss reads them.

They become a region, which the generated code can run on a few frames at a time.
"""

from __future__ import annotations

from collections import defaultdict

from codegen.dims import Dim, TensorType
from codegen.ir.nodes import COPY, INPUT, Node, Region, internal
from codegen.layers.facts import Facts
from codegen.layers.losses import transducer
from codegen.layers.traits import HERE
from codegen.planning.lifting import BROADCAST
from codegen.planning.masking import COUNTED
from codegen.planning.program import Program

LATTICE = internal("lattice", "Opens the region, which reads its inputs.")


def cut_lattices(program: Program, keeps_masks: bool) -> None:
    """With `keeps_masks`, dropout stays outside: pieces would draw in another order."""
    for loss in program.results.values():
        if loss.op is not transducer:
            continue
        axes = loss.facts.inputs[0].layout[1:-1]
        (time,) = (dim for dim in axes if dim != loss.options["position_axis"])
        nodes = _lattice(program, loss, time, keeps_masks) if time.is_dynamic else []
        if any(node.op not in (COPY, BROADCAST) for node in nodes):
            _enclose(program, loss, time, nodes)


def _lattice(program: Program, loss: Node, time: Dim, keeps_masks: bool) -> list[Node]:
    readers: dict[Node, set[Node]] = defaultdict(set)
    for node in program.nodes:
        for source in (*node.inputs, *node.needs):
            readers[source].add(node)
    inside = {loss}
    for node in reversed(program.nodes):
        is_private = bool(readers[node]) and readers[node] <= inside
        if is_private and _is_per_cell(node, time):
            if not node.is_random or _may_draw_in_pieces(node, keeps_masks):
                inside.add(node)
    return [node for node in program.nodes if node in inside and node is not loss]


def _may_draw_in_pieces(node: Node, keeps_masks: bool) -> bool:
    if node.class_name != "dropout" or node.options.get("shared_axes"):
        return False
    return not keeps_masks or node.options["rate"] == 0


def _is_per_cell(node: Node, time: Dim) -> bool:
    """Whether it is as large as the lattice, and needs neither other cells nor lengths."""
    traits = node.traits
    if node.region or node.is_structure or node.op is INPUT:
        return False
    if traits.has_poles or traits.is_opaque or traits.mixes_rows:
        return False
    if time not in node.type.dims or len(node.type.dims) < 4 or not node.type.is_float:
        return False
    for source, view in zip(node.inputs, node.facts.inputs, strict=True):
        if not (
            source.type.is_float or view.constant is not None or node.op is COUNTED
        ):
            return False
        if _axis_of(source.type, time) != _axis_of(view, time):
            return False
        if any(node.reach(dim) != HERE for dim in view.dims if not dim.is_static):
            return False
    return True


def _axis_of(x: TensorType, dim: Dim) -> int | None:
    return x.layout.index(dim) if dim in x.dims else None


def _enclose(program: Program, loss: Node, time: Dim, nodes: list[Node]) -> None:
    inside = set(nodes)
    read = dict.fromkeys(x for node in nodes for x in node.inputs if x not in inside)
    sources = [x for x in read if x.type.is_float and x.type.constant is None]
    if not any(time in x.type.dims for x in sources):
        return
    control = Node(-1, loss.scope, None, loss.layer, loss.position, op=LATTICE)
    control.inputs, control.inferred = sources, TensorType(())
    control.settled = Facts(tuple(x.type for x in sources)).with_options(axis=time)
    loss.leaves = Region("pieces", loss.scope, None, control, loss)
    root = list(loss.scope.outwards())[-1]
    for node in nodes:
        node.region = loss.leaves
        program.phases[node] = (*program.phases.get(node, ()), (root, "lattice"))
    program.reorder()
