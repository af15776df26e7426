"""Replaces the repeated blocks of a network by instances of new modules."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from itertools import chain
from typing import Any

from codegen.layers import CLASSES
from codegen.returnn.importer.folding.block_preparation import with_joined_results
from codegen.returnn.importer.folding.references import (
    Layer,
    Move,
    Network,
    Path,
    Reference,
    layers_in,
    references,
    rewritten,
)
from codegen.returnn.importer.folding.repeated_blocks import (
    Block,
    Finder,
    Repetition,
    families,
)
from codegen.returnn.importer.names import unique, valid_name
from codegen.spec.words import is_name


class Folder:
    """Folds networks, and collects the modules that they then need."""

    def __init__(self, spec: dict[str, Any]) -> None:
        self.modules: dict[str, Any] = dict(spec.get("modules", {}))
        self._params = set(spec.get("params", {}))

    def fold(
        self, network: Network, around: Collection[str]
    ) -> tuple[Network, list[Move]]:
        """The folded network, and its renamings in order. It sees the names `around`."""
        moves: list[Move] = []
        exhausted: set[str] = set()
        while found := self._next(network, around, exhausted):
            network, its_moves = self._replace(*found, around)
            moves += its_moves
        for name in list(network):
            layer = network[name]
            if not isinstance(layer, dict) or "network" not in layer:
                continue
            visible = {*around, *network, *layer.get("inputs", ["data"])}
            inner, inner_moves = self.fold(layer["network"], visible)
            layer = {**layer, "network": inner}
            for move in inner_moves if "end" in layer else ():
                layer["end"] = rewritten(layer["end"], move.reference)
            network = {**network, name: layer}
            for move in inner_moves:
                moves.append(move.under((name,)))
                network = moves[-1].network(network)
        return network, moves

    def _next(
        self, network: Network, around: Collection[str], exhausted: set[str]
    ) -> tuple[Network, str, Repetition] | None:
        finder, taken = Finder(network, self._params), self._names(network, around)
        for family, members in families(network).items():
            if family in exhausted:
                continue
            best = finder.best(members)
            joined = with_joined_results(network, members, family, taken)
            if len(joined) > len(network):
                other = Finder(joined, self._params).best(families(joined)[family])
                added = len(joined) - len(network)
                if other and other.saving - added >= (best.saving if best else 0):
                    return joined, family, other
            if best:
                return network, family, best
            exhausted.add(family)
        return None

    def _names(self, network: Network, around: Collection[str]) -> set[str]:
        """What a new layer must neither hide nor be hidden by."""
        return {*around, *self._params, *(path[-1] for path, _ in layers_in(network))}

    def _replace(
        self, network: Network, family: str, found: Repetition, around: Collection[str]
    ) -> tuple[Network, list[Move]]:
        stem, first = valid_name(family.strip("_")), found.runs[0][0]
        blocks = list(chain.from_iterable(found.runs))
        order = sorted(range(len(first.inputs)), key=lambda index: index != found.link)
        body, inputs, places = self._body(network, found, stem, order)
        body, inner_moves = self.fold(
            body, {*inputs, *(around if found.borrows else ())}
        )
        if found.borrows:
            head, tail = {"class": "subnetwork"}, {"inputs": inputs, "network": body}
        else:
            head, tail = {"class": self._module(stem, inputs, body)}, {}

        leaving = {name for block in blocks for name in block.layers.values()}
        taken = self._names(
            {k: x for k, x in network.items() if k not in leaving}, around
        )
        taken |= {path[-1] for path, _ in layers_in(body)} if found.borrows else set()
        paths: dict[Path, Path] = {}
        results: dict[Path, Path] = {}
        instances, later_moves = {}, []
        for run in found.runs:
            wanted = _instance_names(
                stem, family, run, len(run) == len(families(network)[family])
            )
            name = next((x for x in wanted if x not in taken), None)
            name = name or unique(stem, taken)
            taken.add(name)
            sources = [str(run[0].inputs[index]) for index in order]
            instance: dict[str, Any] = dict(head)
            if sources:
                instance["from"] = sources if len(sources) > 1 else sources[0]
            if len(run) > 1:
                instance["repeat"] = len(run)
            instances[next(iter(run[0].layers.values()))] = name, instance | tail
            for index, block in enumerate(run):
                prefix = (name, str(index)) if len(run) > 1 else (name,)
                for role, old in block.layers.items():
                    paths[old,] = prefix + places[role]
                if found.result is not None:
                    is_last = block is run[-1]
                    results[prefix + places[found.result]] = (
                        (name,) if is_last else prefix
                    )
                later_moves += [move.under(prefix) for move in inner_moves]

        entries = (
            instances.get(name, (name, x))
            for name, x in network.items()
            if name in instances or name not in leaving
        )
        moves = [Move(paths, results), *later_moves]
        folded = moves[0].network(dict(entries))
        read = {
            x.path[:size]
            for layer in folded.values()
            for x in references(layer)
            for size in (1, 2, 3)
        }
        for move in later_moves:
            if read & move.paths.keys():
                folded = move.network(folded)
        return folded, moves

    def _body(
        self, network: Network, found: Repetition, stem: str, order: list[int]
    ) -> tuple[Network, list[str], dict[str, Path]]:
        """The blocks' common network, the names of its inputs, and each role's path."""
        first = found.runs[0][0]
        old = {name: network[name] for name in network if name in first.layers.values()}
        inside = {path[-1] for path, _ in layers_in(old) if len(path) > 1}
        borrowed = {
            x.path[0]
            for layer in old.values()
            for x in references(layer)
            if x.use == "weights"
        }
        taken = {"output", *self._params, *(borrowed - old.keys())}
        names = {}
        for role, name in first.layers.items():
            wanted = role if is_name(role) else f"{stem}_{role}".strip("_")
            is_result = role == found.result and (not role or _is_anonymous(old[name]))
            names[name] = "output" if is_result else unique(wanted, taken | inside)
            taken.add(names[name])
        inputs = {}
        for index in order:
            shared = {block.inputs[index] for run in found.runs for block in run}
            wanted = first.inputs[index].path[-1] if len(shared) == 1 else "x"
            inputs[first.inputs[index]] = unique(
                valid_name(wanted), taken | inside | {"data"}
            )
            taken.add(inputs[first.inputs[index]])

        def local(reference: Reference) -> Reference:
            if reference.path[0] in names and not reference.outer:
                path = (names[reference.path[0]], *reference.path[1:])
                return reference._replace(path=path)
            if name := inputs.get(reference._replace(inner=0)):
                return Reference((name,), "value")
            return (
                reference._replace(outer=reference.outer + 1)
                if reference.outer
                else reference
            )

        body = {names[name]: rewritten(layer, local) for name, layer in old.items()}
        places: dict[str, Path] = {
            role: (names[x],) for role, x in first.layers.items()
        }
        if found.result is not None:
            body.setdefault("output", places[found.result][0])
        if list(body) == ["output"] and _is_bare_subnetwork(body["output"]):
            body, places = body["output"]["network"], dict.fromkeys(places, ())
        return body, list(inputs.values()), places

    def _module(self, stem: str, inputs: list[str], body: Network) -> str:
        module = {"inputs": inputs, "network": body}
        for name, known in self.modules.items():
            if known == module:
                return name
        is_good = stem not in CLASSES and (len(stem) > 4 or "_" in stem)
        taken = {*self.modules, *CLASSES, *self._params}
        name = unique(stem if is_good else f"{stem}_block", taken)
        self.modules[name] = module
        return name


def _instance_names(
    stem: str, family: str, run: list[Block], is_whole_family: bool
) -> Iterator[str]:
    """Names for a run of blocks, the best first."""
    first = valid_name(family + run[0].number)
    if len(run) == 1:
        yield first
        yield f"{first}_block"
        return
    if is_whole_family:
        yield stem
        yield f"{stem}_stack"
    yield f"{first}_to_{run[-1].number}"


def _is_anonymous(layer: Layer) -> bool:
    """Whether nothing is lost with its name: it has no weights that a path could name."""
    return not isinstance(layer, dict) or _is_bare_subnetwork(layer)


def _is_bare_subnetwork(layer: Layer) -> bool:
    is_bare = isinstance(layer, dict) and layer.keys() == {"class", "network"}
    return is_bare and layer["class"] == "subnetwork"
