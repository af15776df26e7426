"""The weights that nodes use, by path."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from codegen.ir.nodes import Node
from codegen.layers.facts import Weight


def named_weights(node: Node) -> Iterator[tuple[str, Weight, bool]]:
    """The path of each weight that a node uses, the weight, and whether it trains."""
    for weight in node.facts.weights:
        owner = node.tied if node.tied and weight.name == "weight" else node
        stored = owner.facts.weights[0] if owner is not node else weight
        path = ".".join((*owner.weights_path, weight.name))
        yield path, stored, weight.trainable and not owner.frozen


def parameters(nodes: Iterable[Node]) -> dict[str, tuple[Weight, bool]]:
    """Each weight that these nodes use, once, and whether it trains."""
    return {
        path: (weight, trains)
        for node in nodes
        for path, weight, trains in named_weights(node)
    }
