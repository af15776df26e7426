"""Finds the blocks of equal structure in one network.

Whoever wrote the network made its blocks in a loop, and numbered their layers' names.
So names propose the blocks, and their structure decides.
"""

from __future__ import annotations

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from codegen.ordering import post_order
from codegen.returnn.importer.folding.references import (
    Network,
    Reference,
    layers_in,
    references,
    rewritten,
)

_DIRECTION = re.compile(r"(?:^|(?<=_))(?:fwd?|bwd?|forward|backward)(?:_|$)")
_LINES_OF_A_MODULE_HEAD = 3
_LEAST_SAVING = 2


class Place(NamedTuple):
    """What a name says: `enc_03_ff_in` is the `ff_in` of block `03` of the `enc`."""

    family: str
    number: str
    role: str


@dataclass(frozen=True)
class Block:
    """Some layers, by their roles, and the values that they read from outside."""

    number: str
    layers: dict[str, str]
    inputs: tuple[Reference, ...]


@dataclass(frozen=True)
class Repetition:
    """Blocks of equal structure.

    Attributes:
        runs: The blocks. Within a run, each reads the one before and differs in no more.
        link: The input through which it does.
        result: The role that is read there, or else the only one that is read outside.
        borrows: Whether the blocks use the weights of layers outside them.
    """

    runs: list[list[Block]]
    link: int
    result: str | None
    borrows: bool
    saving: int


def places(name: str) -> Iterator[Place]:
    for match in re.finditer("[0-9]+", name):
        before, after = name[: match.start()], name[match.end() :]
        direction = "".join(_DIRECTION.findall(before)).strip("_")
        role = f"{direction}_{after.strip('_')}".strip("_")
        yield Place(_DIRECTION.sub("", before) or "layer", match[0], role)


def families(network: Network) -> dict[str, dict[str, dict[str, str]]]:
    """Layers by family, number and role. The largest family comes first."""
    found: dict[str, dict[str, dict[str, str]]] = defaultdict(dict)
    for name in network:
        for family, number, role in places(name):
            found[family].setdefault(number, {}).setdefault(role, name)
    several = [item for item in found.items() if len(item[1]) > 1]
    return dict(sorted(several, key=lambda item: -sum(map(len, item[1].values()))))


class Finder:
    def __init__(self, network: Network, params: Collection[str]) -> None:
        self._network, self._params = network, params
        self._reads = {
            name: [
                found.path[0]
                for found in references(layer)
                if found.use == "value" and not (found.prev or found.outer)
                if found.path[0] in network
            ]
            for name, layer in network.items()
        }
        # Each layer has a bit, and `_needs` has those of all that it depends on.
        self._bit = {name: 1 << index for index, name in enumerate(network)}
        self._needs = dict(self._bit)
        for name in post_order(network, self._reads.__getitem__):
            for source in self._reads[name]:
                self._needs[name] |= self._needs[source]

    def best(self, members: dict[str, dict[str, str]]) -> Repetition | None:
        """The repetition in a family that saves the most lines, if any is worth it."""
        counts = Counter(
            role
            for layers in members.values()
            for role, name in layers.items()
            if self._may_move(name)
        )
        found: list[Repetition] = []
        # Some blocks may have more layers than the others, such as an auxiliary loss.
        for least in sorted(set(counts.values()) - {1}):
            roles = [role for role, count in counts.items() if count >= least]
            found += map(self._repetition, self._equal_blocks(members, roles))
        worthwhile = [x for x in found if x.saving >= _LEAST_SAVING]
        return max(worthwhile, key=lambda x: x.saving, default=None)

    def _may_move(self, name: str) -> bool:
        """A search is named after its loop, and a checkpoint name after its network."""
        return not any(
            layer.get("class") == "choice" or "checkpoint_name" in layer
            for _, layer in layers_in({name: self._network[name]})
            if isinstance(layer, dict)
        )

    def _equal_blocks(
        self, members: dict[str, dict[str, str]], roles: list[str]
    ) -> list[list[Block]]:
        by_structure = defaultdict(list)
        for number in sorted(members, key=lambda number: (len(number), number)):
            if members[number].keys() >= set(roles):
                layers = {role: members[number][role] for role in roles}
                structure, inputs = self._structure(layers)
                block = Block(number, layers, inputs)
                if not self._feeds_itself(block):
                    by_structure[structure].append(block)
        return [blocks for blocks in by_structure.values() if len(blocks) > 1]

    def _structure(self, layers: dict[str, str]) -> tuple[str, tuple[Reference, ...]]:
        """A text that only equal blocks share, and this one's inputs."""
        roles = {name: role for role, name in layers.items()}
        inputs: dict[Reference, int] = {}

        def anonymous(found: Reference) -> Reference:
            if found.path[0] in roles and not found.outer:
                return found._replace(
                    path=(f"<{roles[found.path[0]]}>", *found.path[1:])
                )
            if found.use != "value" or found.path[0] in self._params:
                return found
            index = inputs.setdefault(found._replace(inner=0), len(inputs))
            return Reference((f"#{index}",), "value")

        body = [rewritten(self._network[name], anonymous) for name in layers.values()]
        return json.dumps(body, sort_keys=True), tuple(inputs)

    def _feeds_itself(self, block: Block) -> bool:
        """Whether a value leaves the block and comes back as an input."""
        own = sum(self._bit[name] for name in block.layers.values())
        current = [x.path[0] for x in block.inputs if not (x.prev or x.outer)]
        return any(self._needs.get(name, 0) & own for name in current)

    def _repetition(self, blocks: list[Block]) -> Repetition:
        links = [_link(*pair) for pair in zip(blocks, blocks[1:], strict=False)]
        usual = Counter(filter(None, links)).most_common(1)
        link, result = usual[0][0] if usual else (0, self._only_result(blocks[0]))
        runs = [[blocks[0]]]
        for block, its_link in zip(blocks[1:], links, strict=True):
            if its_link == (link, result):
                runs[-1].append(block)
            else:
                runs.append([block])
        body = {name: self._network[name] for name in blocks[0].layers.values()}
        borrows = any(
            found.use == "weights" and (found.outer or found.path[0] not in body)
            for layer in body.values()
            for found in references(layer)
        )
        if borrows:  # no module can, so one run becomes a subnetwork
            runs = [max(runs, key=len)]
        spared = (sum(map(len, runs)) - 1) * len(list(layers_in(body)))
        saving = spared - _LINES_OF_A_MODULE_HEAD - len(runs)
        return Repetition(runs, link, result, borrows, saving)

    def _only_result(self, block: Block) -> str | None:
        read = {x for name in block.layers.values() for x in self._reads[name]}
        last = [role for role, name in block.layers.items() if name not in read]
        return last[0] if len(last) == 1 else None


def _link(earlier: Block, later: Block) -> tuple[int, str] | None:
    """The input and the role through which two blocks chain, as those of a `repeat` do."""
    pairs = enumerate(zip(earlier.inputs, later.inputs, strict=True))
    differing = [index for index, (one, other) in pairs if one != other]
    if len(differing) != 1:
        return None
    for role, name in earlier.layers.items():
        if later.inputs[differing[0]] == Reference((name,), "value"):
            return differing[0], role
    return None
