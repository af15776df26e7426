"""Gives nodes one more dim: all the steps of a loop, or the hypotheses of a beam."""

from __future__ import annotations

from typing import Any

from codegen.dims import Dim, TensorType
from codegen.ir.nodes import Node, Region, internal
from codegen.layers import LayerClass
from codegen.layers.facts import Facts

BROADCAST = internal("broadcast", "Its input, with the further dims of its type.")


def lifted(x: TensorType, dim: Dim, batch: Dim) -> TensorType:
    """The type with `dim` right after the batch. Its layout stays as it was otherwise."""
    if dim == batch:
        return x.with_dims(dict.fromkeys((batch, *x.layout)))
    return x.with_dims(x.layout).after_batch(dim, batch)


def helper_node(
    source: Node,
    op: LayerClass,
    region: Region | None,
    result: TensorType,
    **options: Any,
) -> Node:
    """A new node that works on `source`, and goes by its name."""
    node = Node(-1, source.scope, region, source.layer, source.position, source.call)
    node.op, node.inputs, node.inferred = op, [source], result
    node.is_result = source.is_result
    node.settled = Facts((source.type,)).with_options(**options)
    return node


def lift(node: Node, dim: Dim, batch: Dim, has_dim: set[Node]) -> None:
    """Gives `dim` to a node. An input without it is broadcast if the class needs that."""
    slot_names = {index: name for name, index in node.slots.items()}
    for index, source in enumerate(node.inputs):
        if source not in has_dim:
            if node.traits.may_lack_dim(slot_names.get(index, "from")):
                continue
            result = lifted(source.type, dim, batch)
            wide = node.inputs[index] = helper_node(
                source, BROADCAST, node.region, result
            )
            wide.scope, wide.layer, wide.is_result = node.scope, node.layer, False
            wide.call = ""
        lift_input(node, index, dim, batch)
    node.inferred = lifted(node.type, dim, batch)


def lift_input(node: Node, index: int, dim: Dim, batch: Dim) -> None:
    """Has a node expect `dim` in one of its inputs."""
    view = lifted(node.facts.inputs[index], dim, batch)
    node.settled = node.facts.with_input(index, view)


def replace_dim(node: Node, old: Dim, new: Dim) -> None:
    """Puts `new` in the place of `old` in a node's options."""

    def replaced(value: Any) -> Any:
        if isinstance(value, tuple) and any(item == old for item in value):
            return tuple(map(replaced, value))
        return new if value == old else value

    options = {name: replaced(value) for name, value in node.options.items()}
    node.settled = node.facts.with_options(**options)
