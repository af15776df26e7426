"""A Python `for` as ONNX's `Loop`.

A trace runs the step once, between two marks. Afterwards all that depends on the first
mark becomes the body, and so the rest stays outside and runs only once.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import onnx_ir as ir
import torch
from torch import Tensor

_DOMAIN = "netgen"


class MarkedLoop:
    """At most `size` steps, but at least one: without any, nothing could be stacked.

    Attributes:
        i: The index of the step that is traced.
        states: What that step gets from the one before it.
    """

    def __init__(self, size: int, first: Sequence[Tensor]) -> None:
        self._size = torch.sym_max(size, 1)
        count = torch.full([], self._size, dtype=torch.int64)
        given = [count, *first]
        self._index, *self.states = _mark(
            "Enter", given, given, [x.shape for x in given]
        )
        self.i = self._index.item()

    def end(
        self, states: Sequence[Tensor], results: Sequence[Tensor]
    ) -> tuple[list[Tensor], list[Tensor]]:
        """The last states, and the results of all steps along a new first axis."""
        states = [
            new.to(old.dtype).expand(old.shape)
            for new, old in zip(states, self.states, strict=True)
        ]
        shapes = [x.shape for x in states] + [[self._size, *x.shape] for x in results]
        given = [*states, *results]
        found = _mark("Exit", [self._index, *given], given, shapes)
        return found[: len(states)], found[len(states) :]


def _mark(
    name: str, inputs: Sequence[Tensor], like: Sequence[Tensor], shapes: Sequence[Any]
) -> list[Tensor]:
    return list(
        torch.onnx.ops.symbolic_multi_out(
            f"{_DOMAIN}::{name}",
            inputs,
            dtypes=[x.dtype for x in like],
            shapes=shapes,
            version=1,
        )
    )


def close_loops(model: ir.Model) -> None:
    """Replaces the marks. An inner loop ends first, and so is whole in time."""
    graph = model.graph
    for node in list(graph):
        if (node.domain, node.op_type) == (_DOMAIN, "Exit"):
            _close(graph, node.inputs[0].producer(), node)
    model.opset_imports.pop(_DOMAIN, None)


def _close(graph: ir.Graph, start: ir.Node, end: ir.Node) -> None:
    inside, varying = [], set(start.outputs)
    for node in graph:
        if node is end:
            break
        if not varying.isdisjoint(values_read(node)):
            inside.append(node)
            varying.update(node.outputs)
    count, *first = start.inputs
    index, *states = (
        ir.Value(name=f"{x.name}_in_step", type=x.type, shape=x.shape)
        for x in start.outputs
    )
    goes_on = ir.val(f"{index.name}_goes_on", ir.DataType.BOOL, ir.Shape([]))
    given = [goes_on, *end.inputs[1:]]
    copies = [ir.node("Identity", [x]) for x in given]  # a body gives only its own
    for place, (copy, x) in enumerate(zip(copies, given, strict=True)):
        result = copy.outputs[0]
        result.name, result.type = f"{index.name}_gives_{place}", x.type
    ir.convenience.replace_all_uses_with(start.outputs, [index, *states])

    graph.remove([start, *inside])
    body = ir.Graph(
        [index, goes_on, *states],
        [copy.outputs[0] for copy in copies],
        nodes=[*inside, *copies],
        name=f"{start.name}_step",
    )
    loop = ir.node(
        "Loop", [count, None, *first], {"body": body}, num_outputs=len(end.outputs)
    )
    ir.convenience.replace_nodes_and_values(
        graph, end, [end], [loop], end.outputs, loop.outputs
    )


def values_read(node: ir.Node) -> Iterator[ir.Value]:
    yield from node.inputs
    if node.op_type == "Loop":
        for inner in node.attributes["body"].as_graph():
            yield from values_read(inner)
