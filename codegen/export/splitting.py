"""Splits a search into an encoder, and a loop that reads only the encoder's results."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from codegen.diagnostics import Diagnostic, SpecError, quoted_list
from codegen.dims import BATCH, Dim, TensorType
from codegen.dims.dim import dynamic_dim
from codegen.ir.interface import used_inputs
from codegen.ir.nodes import BEST, INPUT, Graph, Node, Region
from codegen.ir.reachability import reach
from codegen.layers.facts import Facts

FRAMES = dynamic_dim("frames", BATCH)
ROW = "row"  # an input that only gives the batch a size, where no other does


class Split:
    """Takes over a graph that has been cut to its search.

    Attributes:
        encoder: Has an output for all that the loop reads of the inputs. Render it
            before `decoder` changes its nodes.
        axis: The one dynamic dim of those outputs, if they have any.
    """

    def __init__(self, graph: Graph, name: str) -> None:
        self._graph, self._name = graph, name
        self.loop = loop = graph.searches[name]
        assert loop.choice is not None
        if loop.choice.tensor("prefix"):
            raise refusal(loop.choice, "RASR's search takes no `prefix`")
        for option in "topology", "sample":
            if loop.choice.options[option]:
                raise refusal(loop.choice, f"`{option}` is a search of netgen's own")
        if any(node.op is BEST for node in reach([loop.choice])):
            raise refusal(loop.choice, "it reads the result of another search")
        if loop.parent is not None:
            raise refusal(loop.control, "the loop is inside a loop or a branch")
        loop.along = {}
        self._nodes = reach([loop.choice])
        _hoist(loop, self._nodes)
        read = _read_from_outside(loop, self._nodes)
        axes = {dim.formula: dim for node in read for dim in node.type.dynamic_dims}
        if len(axes) > 1 or any(node.type.dynamic_dims[1:] for node in read):
            dims = {dim: None for node in read for dim in node.type.dynamic_dims}
            raise refusal(
                loop.control,
                f"the loop reads along {quoted_list(dims)}, and RASR passes one sequence",
            )
        self.axis = next(iter(axes.values()), None)
        outputs = {f"encoded_{number}": node for number, node in enumerate(read)}
        self.encoder = replace(graph, outputs=outputs, searches={})
        needed = used_inputs(self.encoder, reach(read))
        self.encoder.inputs = {name: graph.inputs[name] for name in needed}

    def decoder(self) -> Graph:
        """Its inputs are the encoder's outputs, with `FRAMES` for their axis."""
        for name, node in self.encoder.outputs.items():
            node.op, node.scope, node.layer = INPUT, self._graph.root, (name,)
            node.inputs, node.needs, node.slots, node.given = [], [], {}, {}
            node.call, node.spec, node.leaves, node.tied = "", None, None, None
            node.inferred = node.type.with_dims(node.type.layout)
            node.settled, node.is_result = Facts(()), True
        for node in self._nodes:
            _replace_dims(node, self._renamed)
        inputs, searches = dict(self.encoder.outputs), {self._name: self.loop}
        if not any(node.type.batch for node in inputs.values()):
            position = self.loop.control.position
            row = inputs[ROW] = self._graph.add(
                self._graph.root, (ROW,), position, INPUT
            )
            row.inferred, row.settled = TensorType((BATCH,)), Facts(())
        return replace(self._graph, inputs=inputs, searches=searches)

    def _renamed(self, dim: Dim) -> Dim:
        if self.axis is None or dim.formula != self.axis.formula:
            return dim
        return FRAMES.but(batch=dim.batch) if dim.batch != BATCH else FRAMES


def refusal(node: Node, reason: str) -> SpecError:
    message = f"`{'.'.join(node.layer)}` cannot be exported for RASR: {reason}"
    return SpecError([Diagnostic(node.position, message)])


def _hoist(loop: Region, nodes: list[Node]) -> None:
    """Takes out of the loop what is the same at each step."""
    for node in nodes:
        is_plain = node.region is loop and not (node.varies or node.is_structure)
        if is_plain and not any(map(loop.holds, node.inputs)):
            node.region = None
            node.needs = [need for need in node.needs if need is not loop.control]


def _read_from_outside(loop: Region, nodes: list[Node]) -> list[Node]:
    """What depends on an input. All else is as cheap to make again as to pass on."""
    fed: set[Node] = set()
    for node in nodes:
        if node.op is INPUT or node.is_structure or not fed.isdisjoint(node.inputs):
            fed.add(node)
    readers = (node for node in nodes if loop.holds(node) or node is loop.control)
    read = (source for node in readers for source in node.inputs)
    return [
        node
        for node in dict.fromkeys(read)
        if node in fed and not loop.holds(node) and node.type.constant is None
    ]


def _replace_dims(node: Node, renamed: Callable[[Dim], Dim]) -> None:
    def replaced(value: Any) -> Any:
        if isinstance(value, TensorType):
            return value._replace(dims=replaced(value.dims))
        if type(value) is tuple:
            return tuple(map(replaced, value))
        return renamed(value) if isinstance(value, Dim) else value

    options = {name: replaced(value) for name, value in node.options.items()}
    facts = node.facts.with_options(**options)
    node.inferred = replaced(node.type)
    node.settled = replace(facts, inputs=replaced(facts.inputs))
