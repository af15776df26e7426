"""Merges the adapters of `lora` into the weights that they adapt."""

from __future__ import annotations

from codegen.ir.nodes import Graph
from codegen.ir.reachability import reach
from codegen.ir.weights import adapter_paths, weight_changes
from codegen.layers.facts import Adapter
from codegen.running.arrays import Arrays
from codegen.running.errors import RunError


def adapters_of(graph: Graph) -> dict[str, Adapter]:
    changes = weight_changes(reach(graph.roots))
    adapters = {path: x.adapter for path, x in changes.items() if x.adapter}
    if not adapters:
        raise RunError("the model has no `lora` to merge")
    return adapters


def with_merged_adapters(adapters: dict[str, Adapter], weights: Arrays) -> Arrays:
    """The weights with which the spec without `lora` gives the same results."""
    merged = dict(weights)
    for path in adapters.keys() & weights.keys():
        a, b = map(merged.pop, adapter_paths(path))
        change = adapters[path].scale * a @ b
        merged[path] = weights[path] + change.reshape(weights[path].shape)
    return merged
