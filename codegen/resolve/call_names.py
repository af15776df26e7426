"""Gives the calls inside one layer's expression different names, without counting."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import dropwhile, islice

from codegen.diagnostics import Mistake
from codegen.ir.nodes import PREV, Graph, Node, Path
from codegen.ir.report import Report

MAX_QUALIFIERS = 4


def name_calls(graph: Graph, report: Report) -> None:
    """Where a layer calls one function twice, adds to each what it is applied to.

    `pool(a, size=2) + pool(b, size=4)` has the calls `pool_a` and `pool_b`.
    """
    groups: dict[tuple[Path, str], list[Node]] = defaultdict(list)
    for node in graph.nodes:
        if node.op and node.op.family == "losses" and not _is_loss(node, graph):
            message = f"`{node.class_name}` is a loss, so it cannot be called"
            hint = "give it an entry of its own under `losses`"
            report.add(Mistake(message, hint=hint), node.position, node.scope)
            node.op = None
        elif node.call and node.op is not PREV:
            groups[node.layer, node.call].append(node)
    names = {
        node: "_".join([node.call, *islice(_operand_words(node), MAX_QUALIFIERS)])
        for group in groups.values()
        if len(group) > 1
        for node in group
    }
    for node, name in names.items():
        node.call = name


def _is_loss(node: Node, graph: Graph) -> bool:
    return graph.losses.get(node.layer[-1]) is node


def _operand_words(call: Node) -> Iterator[str]:
    """The layers and the functions in a call's operands, from left to right."""
    stack = call.inputs[::-1]
    while stack:
        node = stack.pop()
        if node.op is PREV:
            yield "_".join(["prev", *_short_path(node, call)])
        elif node.is_result:
            yield from _short_path(node, call)
        else:
            yield from [node.call] if node.call else ()
            stack += node.inputs[::-1]


def _short_path(layer: Node, reader: Node) -> list[str]:
    """A layer's path as seen from `reader`. A repeat's index would move with its depth."""
    around = reader.scope.path
    parts = dropwhile(
        lambda item: around[item[0] : item[0] + 1] == (item[1],), enumerate(layer.layer)
    )
    return [part for _, part in parts if part != "output" and not part.isdecimal()]
