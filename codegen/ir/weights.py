"""The weights that nodes use, by path."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator

from codegen.dims import as_dim
from codegen.ir.nodes import Node
from codegen.layers.facts import Weight, WeightChange


def base_weights(node: Node) -> Iterator[tuple[str, Weight, bool]]:
    """The path of each weight that a node uses, the weight, and whether it trains."""
    for weight in node.facts.weights:
        owner = node.tied if node.tied and weight.name == "weight" else node
        stored = owner.facts.weights[0] if owner is not node else weight
        path = ".".join(filter(None, (*owner.weights_path, weight.name)))
        yield path, stored, weight.trainable and not owner.frozen


def named_weights(node: Node) -> Iterator[tuple[str, Weight, bool]]:
    """The `base_weights`, each followed by any adapter's two."""
    for path, weight, trains in base_weights(node):
        yield path, weight, trains
        adapter = (node.changes or {}).get(path, WeightChange()).adapter
        if adapter:
            rank, rows = as_dim(adapter.rank), as_dim(math.prod(weight.shape[:-1]))
            a, b = adapter_paths(path)
            yield a, Weight("lora_a", (rows, rank)), adapter.trains
            yield b, Weight("lora_b", (rank, weight.dims[-1])), adapter.trains


def adapter_paths(path: str) -> tuple[str, str]:
    stem = path.removesuffix("weight")
    return f"{stem}lora_a", f"{stem}lora_b"


def weight_changes(nodes: Iterable[Node]) -> dict[str, WeightChange]:
    return {p: c for node in nodes for p, c in (node.changes or {}).items()}


def parameters(nodes: Iterable[Node]) -> dict[str, tuple[Weight, bool]]:
    """Each weight that these nodes use, once, and whether it trains."""
    return {
        path: (weight, trains)
        for node in nodes
        for path, weight, trains in named_weights(node)
    }
