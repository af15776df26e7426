"""Folds the repeated blocks of a flat spec into modules."""

from __future__ import annotations

import pathlib
from collections.abc import Iterable
from typing import Any

from codegen.diagnostics import SpecError
from codegen.network import load_bytes
from codegen.returnn.importer.folding.block_modules import Folder
from codegen.returnn.importer.folding.block_preparation import gathered_in_loops
from codegen.returnn.importer.folding.references import (
    Move,
    Network,
    Path,
    inner_networks,
    layers_in,
    references,
    rewritten,
)
from codegen.returnn.importer.writing import to_yaml

Spec = dict[str, Any]


def fold(spec: Spec) -> tuple[Spec, dict[str, str]]:
    """The folded spec, and the new path of each layer by its old one.

    The model hash proves that the function is the same. A spec for which it cannot,
    such as one with a mistake, comes back as it is.
    """
    gathered, gathering = gather(spec)
    folded, moves = fold_blocks(gathered)
    if moves and is_same_model(gathered, folded, moves):
        moves = [gathering, *moves]
    else:
        folded, moves = spec, []
    paths = [path for path, _ in layers_in(spec["network"])]
    return folded, {".".join(path): ".".join(moved(path, moves)) for path in paths}


def gather(spec: Spec) -> tuple[Spec, Move]:
    """The spec with each block of a loop in one place."""
    readers = [*_outputs(spec).values(), *spec.get("losses", {}).values()]
    read = {
        x.path[0] for layer in readers for x in references(layer) if x.use != "weights"
    }
    network, move = gathered_in_loops(spec["network"], read)
    return _with_moves({**spec, "network": network}, [move]), move


def fold_blocks(spec: Spec) -> tuple[Spec, list[Move]]:
    folder = Folder(spec)
    network, moves = folder.fold(spec["network"], spec.get("inputs", {}))
    folded = {**spec, "modules": folder.modules, "network": network}
    return _with_moves(folded, moves), moves


def is_same_model(flat: Spec, folded: Spec, moves: list[Move]) -> bool:
    """Whether the two hash alike, once the flat one has its weights at the new paths."""
    twin = {**flat, "network": _with_checkpoint_names(flat["network"], (), moves)}
    twin["losses"] = {
        name: folded["losses"][name] if _is_weight_decay(loss) else loss
        for name, loss in flat.get("losses", {}).items()
    }
    try:
        return _hash(twin) == _hash(folded)
    except SpecError:
        return False


def moved(path: Path, moves: Iterable[Move]) -> Path:
    for move in moves:
        path = move.path(path)
    return path


def _outputs(spec: Spec) -> dict[str, str]:
    outputs = spec.get("outputs", ["output"])
    return outputs if isinstance(outputs, dict) else {name: name for name in outputs}


def _with_moves(spec: Spec, moves: list[Move]) -> Spec:
    """The spec with its outputs and losses reading the layers at their new places."""

    def updated(layer: Any) -> Any:
        for move in moves:
            layer = rewritten(layer, move.reference)
        return layer

    result = dict(spec)
    outputs = {name: updated(text) for name, text in _outputs(spec).items()}
    if outputs != _outputs(spec):
        result["outputs"] = outputs
    if "losses" in spec:
        result["losses"] = {name: updated(x) for name, x in spec["losses"].items()}
    return result


def _is_weight_decay(loss: Any) -> bool:
    return isinstance(loss, dict) and loss["class"] == "weight_decay"


def _with_checkpoint_names(network: Network, scope: Path, moves: list[Move]) -> Network:
    result, depth = dict(network), len(moved(scope, moves))
    for name, layer in network.items():
        if not isinstance(layer, dict):
            continue
        path = (*scope, name)
        result[name] = {
            "checkpoint_name": ".".join(moved(path, moves)[depth:]),
            **layer,
        }
        if inner := inner_networks(layer).get("network"):
            result[name]["network"] = _with_checkpoint_names(inner, path, moves)
    return result


def _hash(spec: Spec) -> str:
    return load_bytes(to_yaml(spec).encode(), "imported", pathlib.Path()).hash
