"""Loops and branches, each of which streams as a whole."""

from __future__ import annotations

from collections.abc import Callable

from codegen.diagnostics import Mistake
from codegen.dims import Dim
from codegen.ir.nodes import Node, Region
from codegen.layers.attention import self_attention
from codegen.layers.attention_mask import full_mask, slots_in
from codegen.layers.branches import training
from codegen.layers.loops import history, rec_unstack
from codegen.planning.frame_search import FRAME
from codegen.planning.streaming.forms import is_per_frame, refusal
from codegen.planning.streaming.masks import sight_of
from codegen.planning.streaming.paces import check_storable

Test = Callable[[Dim], bool]


class Refused(Exception):
    """`node` cannot stream."""

    def __init__(self, node: Node, mistake: Mistake) -> None:
        self.node, self.mistake = node, mistake


def outermost(node: Node) -> Region | None:
    """The loop or the branch that a node is in, starts or ends."""
    region = node.region or node.leaves
    return list(region.outwards())[-1] if region else None


def streamed_dims(node: Node, is_streamed: Test) -> list[Dim]:
    """Those of its inputs, then its own, then those that its options name."""
    types = (*node.facts.inputs, node.type) if node.type.constant is None else ()
    dims = (
        *(dim for x in types for dim in x.dims),
        *sorted(node.named_dims(), key=str),
    )
    return [dim for dim in dict.fromkeys(dims) if is_streamed(dim)]


def check_steps(loop: Region, nodes: list[Node], axis: Dim, is_streamed: Test) -> None:
    """For a loop along the stream, or a search over its frames."""
    if loop.control.options["direction"] == -1:
        message = f"it runs backwards, so its first step needs all of `{axis}`"
        raise Refused(loop.control, Mistake(message, option="direction"))
    for node in filter(loop.holds, nodes):
        try:
            _check_step(node, loop, axis, is_streamed)
        except Mistake as mistake:
            raise Refused(node, mistake) from None


def _check_step(node: Node, loop: Region, axis: Dim, is_streamed: Test) -> None:
    reads_frame = node.op is FRAME or (
        node.reads_index and bool(node.options.get("axis"))
    )
    if reads_frame and node.loop is loop:
        if (own := node.options["axis"]).formula != axis.formula:
            raise Mistake(f"it reads `{own}` step by step, which is not `{axis}`")
    elif any(
        is_streamed(dim) for x in (*node.facts.inputs, node.type) for dim in x.dims
    ):
        hint = f"`{rec_unstack.name}(x)` is the frame of `x` at this step"
        raise Mistake(f"each step of its loop would need all of `{axis}`", hint=hint)
    if node.op is history:
        raise Mistake("a stream keeps no `history`", hint="use `cumsum`, or `prev:`")
    if node.has_state and node.loop is loop:
        check_storable(node.type)


def history_in(loop: Region, nodes: list[Node]) -> int | None:
    """The most steps that an attention in it looks back, if that has a bound."""
    most = 0
    for node in nodes:
        if node.op is self_attention and node.facts.stepwise and node.loop is loop:
            mask = full_mask(node.options)
            assert mask is not None  # it is causal
            first = None if any(slots_in(mask)) else sight_of(mask).first
            if first is None:
                return None
            most = max(most, first.furthest_back())
    return most


def check_per_frame(nodes: list[Node], axis: Dim, is_streamed: Test) -> None:
    """For other loops and for branches, whose results have the stream's frames."""
    for node in nodes:
        dims = streamed_dims(node, is_streamed)
        if dims and node.type.batch not in (None, axis.batch):
            mistake = Mistake(
                "a stream cannot drop rows", hint="give the `if` a `default`"
            )
            raise Refused(node, mistake)
        is_plain = node.is_structure or node.back or _is_only_for_training(node)
        if any(dim.formula != axis.formula for dim in dims) or not (
            is_plain or all(is_per_frame(node, dim) for dim in dims)
        ):
            mistake = Mistake(
                f"it looks along `{dims[0]}` inside a branch, or a loop over another dim",
                hint="move it out of there",
            )
            raise Refused(
                node, refusal(node, axis) if node.traits.is_opaque else mistake
            )


def _is_only_for_training(node: Node) -> bool:
    sides = (
        (r for r in node.region.outwards() if r.kind == "cond") if node.region else ()
    )
    return any(r.side and r.control.inputs[0].original().op is training for r in sides)
