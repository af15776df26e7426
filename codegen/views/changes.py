"""Finds the layers that differ between two models."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from codegen.ir.nodes import Node, Path
from codegen.views.facts import Fact, Facts, general_name
from codegen.views.layer_tree import Layer, LayerTree, without_activation
from codegen.views.notation import Expressions, class_text

Kind = Literal["added", "removed", "changed"]
_ABSENT = {"trainable": "true", "shared": "false", "initial": "0"}


class Detail(NamedTuple):
    name: str
    old: str
    new: str


@dataclass(frozen=True)
class Change:
    """One edit. `layers` has the layer in each instance of its module."""

    kind: Kind
    layers: list[Layer]
    definition: str = ""
    details: tuple[Detail, ...] = ()


def find_changes(old: LayerTree, new: LayerTree) -> list[Change]:
    """The changes in the order of the data flow, for two models that differ."""
    # Meanings miss a few things, such as one dropout becoming two. Names show those.
    for by_meaning in (True, False):
        if changes := _once_each(_Comparison(old, new, by_meaning).changes()):
            return changes
    return []


def _once_each(changes: Iterator[Change]) -> list[Change]:
    merged: dict[Hashable, Change] = {}
    for change in changes:
        (layer,) = change.layers
        written_at = layer.member.spec or layer
        key = (change.kind, written_at, change.definition, change.details)
        if merged.setdefault(key, change) is not change:
            merged[key].layers.append(layer)
    return list(merged.values())


class _Comparison:
    def __init__(self, old: LayerTree, new: LayerTree, by_meaning: bool) -> None:
        self._by_meaning = by_meaning
        self._partners: dict[Layer, Layer] = {}
        self._pair(old.top, new.top)
        old_names, new_names = {}, {}
        for now, before in self._partners.items():
            for old_path, new_path in _common_paths(before, now):
                name = general_name(old_path)
                old_names[name] = new_names[general_name(new_path)] = name
        numbers: dict[Hashable, int] = {}
        self._old = Facts(old, old_names, numbers)
        self._new = Facts(new, new_names, numbers)
        self._in_both = {*self._old.meanings.values()} & {*self._new.meanings.values()}

    def changes(self) -> Iterator[Change]:
        return self._compare(self._old.tree.top, self._new.tree.top)

    def _pair(self, olds: list[Layer], news: list[Layer]) -> None:
        """By name, and then by the name that `checkpoint_name` keeps."""
        for key in (_own_name, _checkpoint_name):
            taken = {self._partners.get(layer) for layer in news}
            free = {key(layer): layer for layer in olds if layer not in taken}
            for layer in news:
                if layer not in self._partners and key(layer) in free:
                    partner = self._partners[layer] = free.pop(key(layer))
                    self._pair(partner.children, layer.children)

    def _compare(self, olds: list[Layer], news: list[Layer]) -> Iterator[Change]:
        kept = {self._partners.get(layer) for layer in news}
        for layer in olds:
            if layer not in kept and self._is_news(layer, self._old):
                yield Change("removed", [layer], _definition(layer, self._old))
        for layer in news:
            if partner := self._partners.get(layer):
                yield from self._compare_layer(partner, layer)
            elif self._is_news(layer, self._new):
                yield Change("added", [layer], _definition(layer, self._new))

    def _is_news(self, layer: Layer, facts: Facts) -> bool:
        """Whether a layer of only one model does anything that the other does not."""
        if layer.is_instance:
            return False  # `repeat` says so
        if layer.section != "network" or not self._by_meaning:
            return True
        nodes = [n.member for n in layer.walk() if isinstance(n.member, Node)]
        return any(
            facts.meanings[node] not in self._in_both and not _only_names(node)
            for node in nodes
        )

    def _compare_layer(self, old: Layer, new: Layer) -> Iterator[Change]:
        before, after = self._old.of(old), self._new.of(new)
        is_alike = _kind(before) == _kind(after)
        if is_alike:
            details = tuple(self._details(before, after))
        elif self._by_meaning and self._mean_the_same(old, new):
            details = ()
        else:
            texts = _definition(old, self._old), _definition(new, self._new)
            details = (Detail("replaced", *texts),)
        # Only the first instance has `from`; its other options are those of all.
        own = tuple(d for d in details if new.is_instance and d.name == "from")
        for part in own, tuple(detail for detail in details if detail not in own):
            if part:
                yield Change("changed", [new], details=part)
        if is_alike:
            yield from self._compare(old.children, new.children)

    def _mean_the_same(self, old: Layer, new: Layer) -> bool:
        before, after = _result(old), _result(new)
        return bool(
            before and after and self._old.meanings[before] == self._new.meanings[after]
        )

    def _details(self, old: dict[str, Fact], new: dict[str, Fact]) -> Iterator[Detail]:
        for name in new | old:
            absent = Fact(_ABSENT.get(name, "none"), None)
            before, after = old.get(name, absent), new.get(name, absent)
            # Equal texts with different meanings follow from a change elsewhere.
            if before.text != after.text and (
                before.meaning != after.meaning or not self._by_meaning
            ):
                yield Detail(name, before.text, after.text)


def _own_name(layer: Layer) -> Hashable:
    return layer.section, layer.path[-1]


def _checkpoint_name(layer: Layer) -> Hashable:
    return layer.member.weights_path if layer.section == "network" else layer


def _common_paths(old: Layer, new: Layer) -> Iterator[tuple[Path, Path]]:
    """The paths of a layer that both models have, and those of its arguments."""
    if new.section in ("inputs", "network") and bool(old.scope) == bool(new.scope):
        yield old.path, new.path
    if old.scope and new.scope:
        before, after = list(old.scope.arguments), list(new.scope.arguments)
        is_renamed = set(before) != set(after)
        for names in zip(before, after if is_renamed else before, strict=False):
            yield (*old.path, names[0]), (*new.path, names[1])


def _kind(facts: dict[str, Fact]) -> Hashable:
    """Layers of one kind are compared option by option."""
    return facts["class"].meaning if "class" in facts else "repeat" in facts


def _only_names(node: Node) -> bool:
    return node.original() is not node or node.type.constant is not None


def _result(layer: Layer) -> Node | None:
    if isinstance(layer.member, Node):
        return layer.member
    outputs = [child for child in layer.children if child.path[-1] == "output"]
    return _result(outputs[0]) if outputs and not layer.control else None


def _definition(layer: Layer, facts: Facts) -> str:
    """The layer on one line, written as a call."""
    member = layer.member
    if layer.kind == "repeat":
        return f"{len(layer.children)} × {_definition(layer.children[0], facts)}"
    if layer.section == "inputs" or not isinstance(member, Node):
        texts = {n: f.text for n, f in facts.of(layer).items() if f.text != "default"}
        class_name = texts.pop("class", "input")
        texts.pop("checkpoint_name", None)
        parts = [t if name == "from" else f"{name}={t}" for name, t in texts.items()]
        return f"{class_name}({', '.join(parts)})"
    node = without_activation(member)
    text = Expressions(member.scope).definition(node)
    return text if node is member else f"{class_text(member)}({text})"
