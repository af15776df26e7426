"""Calls each instance that works frame by frame on the real frames alone.

Its class keeps its text: the caller packs `[batch, time, ...]` as `[frames, ...]`.
"""

from __future__ import annotations

import copy
import math
from collections import defaultdict
from dataclasses import replace

from codegen.dims import BATCH, Dim, TensorType
from codegen.ir.nodes import COPY, Node, Scope, internal
from codegen.layers.facts import Facts
from codegen.planning.program import Program

PACK = internal("pack", "The real frames of its input, of all rows in one.")
UNPACK = internal("unpack", "Its first input, padded as its second is.")
FRAMES = BATCH.but(path="frames", tag="frames")
# With fewer multiplications for each value that is copied, the copies cost more.
LEAST_WORK = 256
_ON_FEATURES = ("linear", "layer_norm", "rms_norm", "glu")


def pack_frames(program: Program) -> None:
    nodes_in: dict[Scope, list[Node]] = defaultdict(list)
    readers: dict[Node, list[Node]] = defaultdict(list)
    for node in program.nodes:
        for scope in reversed(list(node.scope.outwards())):
            nodes_in[scope].append(node)
        for source in node.inputs:
            readers[source].append(node)
    packed: set[Scope] = set()
    for scope, nodes in nodes_in.items():  # outer ones first
        if _is_called(scope) and packed.isdisjoint(scope.outwards()):
            if _pack(program, scope, nodes, readers):
                packed.add(scope)
    if packed:
        program.reorder()


def _is_called(scope: Scope) -> bool:
    is_instance = scope.kind in ("module", "subnetwork")
    return is_instance and scope.parent is not None and scope.parent.kind != "repeat"


def _pack(
    program: Program, scope: Scope, nodes: list[Node], readers: dict[Node, list[Node]]
) -> bool:
    """Whether it could, and whether that was worth it."""
    nodes = [node for node in nodes if node.type.constant is None]
    axes = nodes[0].type.layout[:2] if nodes else ()
    if not all(_is_per_frame(node, axes) for node in nodes):
        return False
    inside, results = set(nodes), set(program.results.values())
    inputs = (x for node in nodes for x in node.inputs if x.type.constant is None)
    sources = list(dict.fromkeys(x for x in inputs if x not in inside))
    exits = [n for n in nodes if n in results or not inside.issuperset(readers[n])]
    phases = {program.phases.get(node, ()) for node in nodes}
    work = sum(math.prod(w.shape) for node in nodes for w in node.facts.weights)
    copied = sum(_width(node.type) for node in (*sources, *exits))
    if len(sources) != 1 or len(phases) != 1 or work < LEAST_WORK * copied:
        return False

    (source,), (phase,) = sources, phases
    if source.type.layout[:2] != axes:
        return False
    assert scope.parent is not None
    frames = Node(-1, scope.parent, None, scope.path, nodes[0].position, "frames")
    frames.op, frames.inputs, frames.is_result = PACK, [source], False
    frames.inferred, frames.settled = _packed(source.type), Facts((source.type,))
    twins = {source: frames} | {node: copy.copy(node) for node in exits}
    program.phases |= dict.fromkeys(twins.values(), phase)
    for node in nodes:
        own = twins.get(node, node)
        own.inputs = [twins.get(x, x) for x in node.inputs]
        own.inferred = _packed(node.type)
        own.settled = replace(node.facts, inputs=tuple(map(_packed, node.facts.inputs)))
    for node in exits:  # each stays what others read
        twin = twins[node]
        node.op, node.inputs, node.serial = UNPACK, [twin, source], -1
        node.scope, node.layer, node.call = scope.parent, scope.path, "padded"
        node.is_result = False
        node.settled = Facts((twin.type, source.type))
        if node in program.effects:
            program.effects[twin] = program.effects.pop(node)
    return True


def _is_per_frame(node: Node, axes: tuple[Dim, ...]) -> bool:
    """Whether its code is the same for packed frames, and reads no length or size."""
    if node.region or node.slots or node.is_structure:
        return False
    tensors = [x for x in (node.type, *node.facts.inputs) if x.constant is None]
    if not all(_has_frames(x, axes) for x in tensors):
        return False
    if node.class_name == "dropout":
        return bool(node.options["per_row"] and not node.options.get("shared_axes"))
    is_harmless = node.traits.elementwise and not node.traits.has_poles
    return node.op is COPY or node.class_name in _ON_FEATURES or bool(is_harmless)


def _has_frames(x: TensorType, axes: tuple[Dim, ...]) -> bool:
    kinds = [dim.kind for dim in x.layout]
    return (
        x.is_float and x.layout[:2] == axes and kinds == ["batch", "dynamic", "static"]
    )


def _width(x: TensorType) -> int:
    return math.prod(dim.size or 1 for dim in x.dims)


def _packed(x: TensorType) -> TensorType:
    return x if x.constant is not None else x.with_dims((FRAMES, *x.layout[2:]))
