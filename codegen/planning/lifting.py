"""Gives nodes one more dim: all the steps of a loop, or the hypotheses of a beam."""

from __future__ import annotations

import copy
from typing import Any

from codegen.dims import Dim, TensorType
from codegen.graph.nodes import Node, Region, internal
from codegen.layers import LayerClass
from codegen.layers.rule import Rule

BROADCAST = internal("broadcast", "Its input, with the further dims of its type.")


def lifted(x: TensorType, dim: Dim, batch: Dim) -> TensorType:
    """The type with `dim` right after the batch. Its layout stays as it was otherwise."""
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
    node.rule = Rule([source.type], {}, options, source.name, -1, source.position)
    return node


def lift(node: Node, dim: Dim, batch: Dim, has_dim: set[Node]) -> None:
    """Gives `dim` to a node. An input without it is broadcast if the class needs that."""
    assert node.op is not None
    rule = own_rule(node)
    slot_names = {index: name for name, index in node.slots.items()}
    for index, source in enumerate(node.inputs):
        if source not in has_dim:
            if slot_names.get(index, "from") in node.op.broadcasts:
                continue
            result = lifted(source.type, dim, batch)
            wide = node.inputs[index] = helper_node(
                source, BROADCAST, node.region, result
            )
            wide.scope, wide.layer, wide.is_result = node.scope, node.layer, False
            wide.call = ""
        rule.inputs[index] = lifted(rule.inputs[index], dim, batch)
    node.inferred = lifted(node.type, dim, batch)


def own_rule(node: Node) -> Rule:
    """The node's facts, as a copy that the graph and other programs do not see."""
    rule = node.rule = copy.copy(node.facts)
    rule.inputs, rule.options = list(rule.inputs), dict(rule.options)
    return rule


def replace_dim(options: dict[str, Any], old: Dim, new: Dim) -> None:
    for name, value in options.items():
        if isinstance(value, tuple) and any(item == old for item in value):
            options[name] = tuple(new if item == old else item for item in value)
        elif value == old:
            options[name] = new
