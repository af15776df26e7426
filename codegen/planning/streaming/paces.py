"""When a tensor's frames come, and the operations that keep frames until then."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any

from codegen.diagnostics import Mistake
from codegen.dims import BATCH, Dim, TensorType
from codegen.dims.dim import dynamic_dim
from codegen.ir.nodes import Node, internal
from codegen.layers import LayerClass
from codegen.layers.facts import Facts
from codegen.planning.streaming.periodic import Periodic, combined, frames_of

WINDOWS = internal("stream_windows", "The frames that the next windows cover.")
UNPAD = internal("stream_unpad", "A pool's result, as if it had not seen the padding.")
WAIT = internal("stream_wait", "Counts the queries whose keys have all come.")
SLOWEST = internal("stream_slowest", "Counts the frames that have come at all `paces`.")
DELAY = internal("stream_delay", "Its input at a slower pace.")
CARRY = internal("stream_carry", "A running sum, with that of the earlier chunks.")
FOLD = internal("stream_fold", "Combines a chunk's reduction with the earlier ones.")
COLLECT = internal("stream_collect", "Keeps all frames.")
STORED = internal("stream_stored", "What a `fold` or a `collect` has in the end.")
KEEPING = (WINDOWS, WAIT, SLOWEST, DELAY, CARRY, FOLD, COLLECT)  # these have a state


@dataclass(eq=False)
class Pace:
    """When the frames of some tensors come.

    Attributes:
        dim: That of the frames which one step gives.
        latest: For each frame, the last frame of the `origin` that it waits for.
        origin: The streamed input's dim, or that of labels which a layer finds.
        maker: The node that gives the lengths of `dim`.
    """

    dim: Dim
    latest: Periodic
    origin: Dim
    maker: Node

    def backlog_for(self, slower: Pace) -> int:
        """The most frames that have come at this pace, and not yet at that."""
        frames = frames_of([self.latest, slower.latest])
        return max(self.latest.count_below(slower.latest(j)) - j for j in frames)

    def times(self, factor: int, name: str) -> Pace:
        """With `factor` frames in place of each."""
        if factor == 1:
            return self
        dim = (self.dim * factor).named(f"{name}.chunk", None, "")
        latest = self.latest.after(Periodic((0,) * factor, factor, 1))
        return replace(self, dim=dim, latest=latest)


def new_dim(node: Node, role: str, whole: Dim) -> Dim:
    """For some frames of `whole`, whose name it bears. A step finds its lengths."""
    path = f"{node.name}.{role}"
    return dynamic_dim(path, BATCH).but(path=whole.path or path, parent=whole.parent)


def new_node(
    near: Node, op: LayerClass, result: TensorType, role: str, **options: Any
) -> Node:
    """A part of the layer `near`, without inputs so far."""
    node = Node(-1, near.scope, None, near.layer, near.position, is_result=False)
    node.call = "_".join(filter(None, (near.call, role)))
    node.op, node.inferred = op, result
    node.settled = Facts(()).with_options(**options)
    return node


def slowest_of(node: Node, paces: list[Pace], axis: Dim) -> Pace:
    """The pace of the frames that have come at all these."""
    dim, dims = new_dim(node, "joined", axis), tuple(pace.dim for pace in paces)
    maker = new_node(node, SLOWEST, TensorType((BATCH, dim)), "slowest", paces=dims)
    maker.needs = [pace.maker for pace in paces]
    latest = combined(max, [pace.latest for pace in paces])
    return Pace(dim, latest, paces[0].origin, maker)


def read_by(node: Node, source: Node, view: TensorType) -> Node:
    """Makes `source` the one input of a new node."""
    node.inputs, node.settled = [source], replace(node.facts, inputs=(view,))
    return node


def with_dim(x: TensorType, is_streamed: Callable[[Dim], bool], dim: Dim) -> TensorType:
    return x.with_dims(dim if is_streamed(each) else each for each in x.dims)


def rename(node: Node, is_streamed: Callable[[Dim], bool], old: Dim, new: Dim) -> None:
    """Has a node take frames under the dim `old`, and give them under `new`."""
    read = {dim for x in node.facts.inputs for dim in x.dims}

    def renamed(value: Any) -> Any:
        if isinstance(value, TensorType):
            return with_dim(value, is_streamed, new)
        if type(value) is tuple:
            return tuple(map(renamed, value))
        if isinstance(value, Dim) and is_streamed(value):
            return old if value in read else new
        return value

    options = {name: renamed(value) for name, value in node.options.items()}
    inputs = tuple(with_dim(x, is_streamed, old) for x in node.facts.inputs)
    node.settled = replace(node.facts, inputs=inputs, options=MappingProxyType(options))
    node.inferred = renamed(node.type)


def check_storable(x: TensorType, axis: Dim | None = None) -> None:
    for dim in x.dynamic_dims:
        if dim != axis:
            raise Mistake(f"its state would have the dim `{dim}`, whose size varies")
