"""Gives each run of layers that work frame by frame the real frames alone.

A run gets `[batch, time, ...]` packed as `[frames, ...]`. If it is a whole instance,
its caller does the packing, so that the class keeps its text.
"""

from __future__ import annotations

import copy
import math
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

from codegen.dims import BATCH, Dim, TensorType
from codegen.ir.nodes import COPY, Node, Scope, internal
from codegen.layers.facts import Facts
from codegen.planning.program import Program

REAL_FRAMES = internal("real_frames", "Where its input has no padding.")
PACK = internal("pack", "The real frames of its first input, of all rows in one.")
UNPACK = internal("unpack", "Its first input, with padding again.")
FRAMES = BATCH.but(path="frames", tag="frames")
# With fewer multiplications for each value that is copied, the copies cost more.
LEAST_WORK = 256
_ON_FEATURES = ("linear", "layer_norm", "rms_norm", "glu")
_KINDS = {"batch", "dynamic", "static"}

Readers = dict[Node, list[Node]]


@dataclass
class _Run:
    """Nodes that read only `source` and each other. `holder` packs for them."""

    holder: Scope
    source: Node
    nodes: list[Node]

    def exits(self, readers: Readers) -> list[Node]:
        inside = set(self.nodes)
        return [n for n in self.nodes if not (readers[n] and inside >= {*readers[n]})]

    def is_worth_it(self, readers: Readers) -> bool:
        work = sum(w.size for node in self.nodes for w in node.facts.weights)
        copied = sum(_width(node.type) for node in (self.source, *self.exits(readers)))
        return work > 0 and work >= LEAST_WORK * copied


def pack_frames(program: Program) -> None:
    readers: Readers = defaultdict(list)
    for node in program.nodes:
        for source in (*node.inputs, *filter(None, [node.back])):
            readers[source].append(node)
    for node in program.results.values():
        readers[node] = []  # which makes it an exit
    instances = [run for run in _instances(program) if run.is_worth_it(readers)]
    taken = {node for run in instances for node in run.nodes}
    others = [run for run in _runs(program, taken) if run.is_worth_it(readers)]
    if not (instances or others):
        return
    places = {node: place for place, node in enumerate(program.nodes)}
    shared: dict[Hashable, Node] = {}
    for run in sorted(instances + others, key=lambda run: places[run.source]):
        _pack(program, run, run.exits(readers), shared)
    program.reorder()


def _instances(program: Program) -> Iterator[_Run]:
    """The outermost instances that are one run."""
    nodes_in: dict[Scope, list[Node]] = defaultdict(list)
    for node in program.nodes:
        if node.type.constant is None:
            for scope in reversed(list(node.scope.outwards())):
                nodes_in[scope].append(node)
    found: set[Scope] = set()
    for scope, nodes in nodes_in.items():  # outer ones first
        holder = scope.parent
        if scope.kind not in ("module", "subnetwork") or holder is None:
            continue
        if holder.kind == "repeat" or not found.isdisjoint(scope.outwards()):
            continue
        if not all(map(_is_per_frame, nodes)):
            continue
        sources = {x for node in nodes for x in _tensors(node)} - set(nodes)
        phases = {program.phases.get(node, ()) for node in nodes}
        if len(sources) == len(phases) == 1:
            found.add(scope)
            yield _Run(holder, sources.pop(), nodes)


def _runs(program: Program, taken: set[Node]) -> list[_Run]:
    """Those among the layers of one scope."""
    runs: list[_Run] = []
    run_of: dict[Node, _Run] = {}
    for node in program.nodes:
        if node in taken or node.scope.kind == "repeat" or not _is_per_frame(node):
            continue
        sources, phase = _tensors(node), program.phases.get(node, ())
        for run in (run_of[x] for x in sources if x in run_of):
            is_beside = program.phases.get(run.nodes[0], ()) == phase
            is_closed = all(x is run.source or run_of.get(x) is run for x in sources)
            if run.holder is node.scope and is_beside and is_closed:
                run.nodes.append(node)
                run_of[node] = run
                break
        else:
            # A mere name begins none: a module's input keeps its name when it is padded.
            if len(sources) == 1 and node.op is not COPY:
                run_of[node] = _Run(node.scope, sources[0], [node])
                runs.append(run_of[node])
    return runs


def _pack(
    program: Program, run: _Run, exits: list[Node], shared: dict[Hashable, Node]
) -> None:
    """`shared` has the real frames that earlier runs have found."""
    source, first = run.source, run.nodes[0]
    phase = program.phases.get(first, ())

    def helper(layer: tuple[str, ...], name: str, *inputs: Node) -> Node:
        node = Node(-1, run.holder, None, layer, first.position, name, is_result=False)
        node.inputs, node.settled = list(inputs), Facts(tuple(x.type for x in inputs))
        program.phases[node] = phase
        return node

    def own_name(node: Node) -> tuple[str, ...]:
        return node.layer[: len(run.holder.path) + 1]

    key = run.holder, phase, source.type.layout[:2]
    if key not in shared:
        shared[key] = helper((*run.holder.path, "frames"), "", source)
        shared[key].op, shared[key].inferred = REAL_FRAMES, TensorType(())
    real = shared[key]
    packed = helper(own_name(first), "frames", source, real)
    packed.op, packed.inferred = PACK, _packed(source.type)
    twins = {source: packed} | {node: copy.copy(node) for node in exits}
    for node in run.nodes:
        own = twins.get(node, node)
        own.inputs = [twins.get(x, x) for x in node.inputs]
        own.inferred = _packed(node.type)
        views = tuple(map(_packed, node.facts.inputs))
        if own.class_name == "dropout":  # whose mask may have to be the padded one's
            own.slots = {"real_frames": len(views)}
            own.inputs, views = [*own.inputs, real], (*views, real.type)
        own.settled = replace(node.facts, inputs=views)
    for node in exits:  # each stays what others read
        twin = twins[node]
        program.phases[twin] = phase
        node.op, node.inputs, node.serial = UNPACK, [twin, real], -1
        if node.scope is run.holder:
            twin.is_result = False
        elif node.layer == run.holder.result_path:
            node.scope, node.layer = run.holder, own_name(node)
        else:
            node.scope, node.layer, node.call = run.holder, own_name(node), "padded"
            node.is_result = False
        node.settled = Facts((twin.type, real.type))
        if node in program.effects:
            program.effects[twin] = program.effects.pop(node)


def _tensors(node: Node) -> list[Node]:
    return [x for x in dict.fromkeys(node.inputs) if x.type.constant is None]


def _is_per_frame(node: Node) -> bool:
    """Whether its code is the same for packed frames, and reads no length or size."""
    if node.region or node.slots or node.is_structure:
        return False
    if node.class_name == "dropout":
        is_fit = node.options["per_row"] and not node.options.get("shared_axes")
    else:
        is_harmless = node.traits.elementwise and not node.traits.has_poles
        is_fit = node.op is COPY or node.class_name in _ON_FEATURES or is_harmless
    if not is_fit or (axes := _frame_axes(node.type)) is None:
        return False
    tensors = (*node.facts.inputs, *(source.type for source in node.inputs))
    return all(x.constant is not None or _frame_axes(x) == axes for x in tensors)


def _frame_axes(x: TensorType) -> tuple[Dim, Dim] | None:
    """Those of a float `[batch, time, feature]`, in whatever order it has them."""
    dims = {dim.kind: dim for dim in x.dims}
    if len(x.dims) == 3 and dims.keys() == _KINDS and x.is_float:
        return dims["batch"], dims["dynamic"]
    return None


def _width(x: TensorType) -> int:
    return math.prod(dim.size or 1 for dim in x.dims)


def _packed(x: TensorType) -> TensorType:
    return x if x.constant is not None else x.with_dims((FRAMES, *x.layout[2:]))
