"""Two rearrangements after which more blocks are equal, and chain."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection
from typing import Any

from codegen.layers import CLASSES
from codegen.returnn.importer.folding.references import (
    Layer,
    Move,
    Network,
    Path,
    references,
)
from codegen.returnn.importer.folding.repeated_blocks import places

# These give the same at each step of a loop, and the optimiser takes them out again.
_STEADY = {"linear", "split_dims", "concat", "dim_of"}
_CONCAT = re.compile(r"(?<![\w.])concat\((\w+(?:, \w+)+)\)")


def gathered_in_loops(
    network: Network, read_outside: Collection[str]
) -> tuple[Network, Move]:
    """Moves a layer into a loop if it belongs to a block there, and serves only that.

    RETURNN's decoders have each block's keys and values outside their loop.
    """
    readers = defaultdict(set)
    for name, layer in network.items():
        for found in references(layer):
            # `base:` would pass over the layer at its new place, so it pins it.
            readers[found.path[0]].add(None if found.inner else name)
    result = dict(network)
    paths: dict[Path, Path] = {}
    for loop, layer in network.items():
        if not isinstance(layer, dict) or layer["class"] != "rec":
            continue
        inner = layer["network"]
        blocks = {place[:2] for name in inner for place in places(name)}
        options = {key: x for key, x in layer.items() if key != "network"}
        pinned = {*read_outside, *inner, *(x.path[0] for x in references(options))}
        moving = {
            name
            for name in network.keys() - pinned
            if readers[name] and any(place[:2] in blocks for place in places(name))
            if _is_steady(network[name])
            if not any(x.path[0] in inner for x in references(network[name]))
        }
        while staying := {x for x in moving if not readers[x] <= {loop, *moving}}:
            moving -= staying
        added = {name: result.pop(name) for name in network if name in moving}
        result[loop] = {**layer, "network": _before_their_readers(added, inner)}
        paths.update({(name,): (loop, name) for name in added})
    return result, Move(paths)


def _is_steady(layer: Layer) -> bool:
    classes = [layer["class"]] if isinstance(layer, dict) else []
    return {*classes, *re.findall(r"(\w+)\(", str(layer))} <= _STEADY


def _before_their_readers(added: Network, network: Network) -> Network:
    waiting, result = dict(added), {}

    def place(name: str, layer: Layer) -> None:
        for found in references(layer) if waiting else ():
            if found.path[0] in waiting:
                place(found.path[0], waiting.pop(found.path[0]))
        result[name] = layer

    for name, layer in network.items():
        place(name, layer)
    return result | waiting


def with_joined_results(
    network: Network, members: dict[str, dict[str, str]], family: str, taken: set[str]
) -> Network:
    """Gives a layer to each block whose layers are read side by side, as a BLSTM's are."""
    numbers = {name: number for number, x in members.items() for name in x.values()}
    joins: dict[str, list[str]] = {}

    def joined(reader: str, names: list[Any]) -> str | None:
        its_numbers = {numbers.get(str(name)) for name in names}
        number = its_numbers.pop()
        if len(names) < 2 or its_numbers or number in (None, numbers.get(reader)):
            return None
        name = family + str(number)
        is_usable = name not in taken and joins.setdefault(name, names) == names
        return name if is_usable else None

    def changed(reader: str, text: Any) -> Any:
        if isinstance(text, list):
            return joined(reader, text) or text
        if not isinstance(text, str):
            return text
        return _CONCAT.sub(lambda m: joined(reader, m[1].split(", ")) or m[0], text)

    result = {}
    for name, layer in network.items():
        known = set(joins)
        if isinstance(layer, str):
            layer = changed(name, layer)
        elif _concatenates(layer):
            layer = {**layer, "from": changed(name, layer["from"])}
        for join in sorted(joins.keys() - known):
            result[join] = f"concat({', '.join(joins[join])})"
        result[name] = layer
    return result


def _concatenates(layer: Layer) -> bool:
    known = CLASSES.get(layer["class"]) if isinstance(layer, dict) else None
    return known is not None and known.arity == 1 and "from" in layer
