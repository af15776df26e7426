"""What the layers and options that serve a search have to fulfil."""

from __future__ import annotations

from collections.abc import Iterator

from codegen.diagnostics import Mistake
from codegen.dims import Dim
from codegen.ir.frame_search import (
    frame_axis,
    frame_nodes,
    is_frame_wise,
    is_plain,
    needed_in_step,
)
from codegen.ir.interface import lens_names, stacked_choice
from codegen.ir.nodes import BEST, Graph, Node, Region
from codegen.ir.reachability import inputs_in, reach
from codegen.ir.report import Report
from codegen.layers.loops import rec_unstack
from codegen.layers.search import ctc_prefix_score
from codegen.ordering import post_order

Found = Iterator[tuple[Node, Mistake]]


def check_search_layers(graph: Graph, loops: list[Region], report: Report) -> None:
    found = [item for node in graph.nodes for item in _of_layer(node)]
    for loop in loops:
        found += _of_search_outputs(loop)
        if axis := frame_axis(loop):
            found += _of_frame_search(loop, axis)
    for node, mistake in found:
        report.add(mistake, node.position, node.scope)


def _of_layer(node: Node) -> Found:
    if node.op is BEST:
        if stacked_choice(node.inputs[0]) is None:
            message = "`best_hypothesis` takes the `choice` of a loop, as `LOOP.LAYER`"
            yield node, Mistake(message)
    elif (
        node.op is ctc_prefix_score and node.loop and _varies(node.inputs[0], node.loop)
    ):
        yield node, Mistake("CTC's log-probabilities must not change from step to step")


def _varies(node: Node, loop: Region) -> bool:
    """Whether it depends on the step or on the labels."""
    parts = post_order([node], lambda n: n.inputs if loop.holds(n) else ())
    return any(loop.holds(n) and (n.facts.stepwise or n.back) for n in parts)


def _is_found_in(node: Node, loop: Region) -> bool:
    inner = f"{loop.scope.name}."
    return any(dim.is_computed and dim.path.startswith(inner) for dim in node.type.dims)


def _of_search_outputs(loop: Region) -> Found:
    taken = {"labels", "lens", "scores", "frames"}
    for name, node in loop.along.items():
        keys = {name, *lens_names(name, node.type).values()}
        if loop.choice is None:
            yield node, Mistake("`search_outputs` needs a loop with a `choice`")
        elif not name.isidentifier() or not taken.isdisjoint(keys):
            hint = "give it another name, as in `search_outputs: {other: LAYER}`"
            yield node, Mistake(
                f"an output of search cannot be called `{name}`", hint=hint
            )
        elif _is_found_in(node, loop):
            message = f"`{name}` is {node.type}, whose size changes from step to step"
            yield node, Mistake(message, hint="reduce over that dim first")
        taken |= keys


def _of_frame_search(loop: Region, axis: Dim) -> Found:
    choice = loop.choice
    assert choice is not None
    roots = [choice, *loop.along.values()]
    inside = [n for n in reach(roots, lambda n: inputs_in(n, True)) if loop.holds(n)]
    frames = frame_nodes(loop, axis)
    read = [*inputs_in(choice, True), *(x for node in frames for x in node.inputs)]
    for node in dict.fromkeys(read):
        if axis in node.type.dims and is_plain(node, loop) and _varies(node, loop):
            if not is_frame_wise(node, axis):
                yield node, Mistake(
                    f"`{node.name}` depends on the labels and mixes the frames of `{axis}`, "
                    "but this search computes one frame at a time",
                    hint="apply it before the labels come in",
                )
    early = needed_in_step(loop, [n for n in read if n not in frames], inside)
    for node in inside:
        if node.op is rec_unstack and node.loop is loop:
            yield node, Mistake(
                "in a search over frames, hypotheses are at different steps of the loop",
                hint="read the whole sequence, or `gather(x, position=step_index())`",
            )
        elif node not in early and any(
            x in early and _is_found_in(x, loop) for x in node.inputs
        ):
            message = (
                "a search over frames cannot keep a `history` beyond its label's step"
            )
            yield node, Mistake(
                message, hint="reduce over its dim before the frames come in"
            )
