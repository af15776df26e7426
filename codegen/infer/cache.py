"""Spares pass 2 from applying one rule twice to the same options and input dims."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

from codegen.dims import TensorType
from codegen.infer.shape_rules import apply_rule
from codegen.ir.nodes import INPUT, Graph, Node
from codegen.layers.facts import Facts, MadeDim


class _Finding(NamedTuple):
    facts: Facts
    path: str  # of the node that they were found for
    result: TensorType
    # Keeps the objects of its key alive, so that no others get their ids.
    held: tuple[object, ...]


class SharedRules:
    """Applies a rule once for all nodes with the very same options and input dims.

    So the instances of a module share most of their facts, and so do the jobs of a sweep.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._found: dict[Hashable, _Finding] = {}
        self._types: dict[Hashable, TensorType] = {}

    def __len__(self) -> int:
        return len(self._found)

    def recall(self, node: Node) -> bool:
        """Gives a node the facts of one like it, or its own earlier ones, if there are any."""
        key = _likeness(node)
        if found := self._found.get(key):
            node.settled = _made_by(node, found) if found.facts.made else found.facts
        elif found := self._found.get((node, key)):
            node.settled = found.facts
        else:
            return False
        node.inferred = found.result
        return True

    def apply(self, node: Node) -> TensorType:
        key, result = _likeness(node), apply_rule(node, self.graph)
        if key is None:
            return result
        outline = (*map(id, result.dims), id(result.sparse), repr(result.constant))
        result = self._types.setdefault((*outline, result.dtype), result)
        if node.op is INPUT or not _keeps_its_dims(node.facts, result):
            key = node, key
        held = (*node.given.values(), *[source.inferred for source in node.inputs])
        self._found[key] = _Finding(node.facts, node.name, result, held)
        return result


def _likeness(node: Node) -> Hashable:
    """By identity, since equal dims may have different paths. None if it has no like."""
    if node.region or node.leaves or node.needs:
        return None
    key: list[object] = [node.op]
    for source in node.inputs:
        key.append(id(source.inferred))
    if node.given or node.slots:
        key += (*node.given, *node.slots, *map(id, node.given.values()))
    return tuple(key)


def _keeps_its_dims(facts: Facts, result: TensorType) -> bool:
    """Whether the dims that it makes are only listed, as an attention's `qkv` is."""
    if not facts.made:
        return True
    shown = [*result.dims, result.sparse]
    shown += [dim for weight in facts.weights for dim in weight.dims]
    for value in facts.options.values():
        shown += value if isinstance(value, tuple) else (value,)
    return all(
        dim.is_static and not dim.tag and not any(dim is other for other in shown)
        for dim, _ in facts.made
    )


def _made_by(node: Node, found: _Finding) -> Facts:
    """The facts, with the dims that the layer makes under the path of `node`."""
    made = []
    for dim, chosen in found.facts.made:
        path = node.name + dim.path.removeprefix(found.path)
        made.append(MadeDim(dim.but(path=path, position=node.position), chosen))
    return replace(found.facts, made=tuple(made))
