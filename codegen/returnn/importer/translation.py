"""From a RETURNN network to the text of a spec that has been checked."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from codegen.building import build_graph
from codegen.diagnostics import Diagnostic, Position, Source, SpecError, quoted_list
from codegen.ir.reachability import reach
from codegen.ir.weights import parameters
from codegen.returnn.importer.folding.network import fold
from codegen.returnn.importer.names import unique
from codegen.returnn.importer.reading.sources import read_source
from codegen.returnn.importer.translating.flat_spec import FlatSpec, flat_spec
from codegen.returnn.importer.variables import Conversion
from codegen.returnn.importer.writing import to_yaml
from codegen.spec import parse_spec
from codegen.spec.collector import collector_paused

_MOST_NAMES = 3


@dataclass(frozen=True)
class Imported:
    """A spec, and what it takes to convert a checkpoint for it.

    Attributes:
        shapes: The model's weights, by path.
        conversions: How to make the weights of each layer, by its path.
        called: The layers that the outputs need. Others serve only losses and search.
    """

    text: str
    warnings: tuple[Diagnostic, ...]
    shapes: dict[str, tuple[int, ...]]
    conversions: dict[str, Conversion]
    called: frozenset[str]


@collector_paused()
def import_network(
    path: str | Path,
    outputs: Sequence[str] = (),
    *,
    execute: bool = False,
    epoch: int | None = None,
) -> Imported:
    """Translates a JSON file, or with `execute` a config.

    Args:
        outputs: RETURNN paths of layers. Default: `output` and those with a loss.

    Raises:
        SpecError: With one entry for each layer that cannot be imported.
    """
    source = read_source(path, execute=execute, epoch=epoch)
    flat = flat_spec(source, outputs)
    places = _Places(Path(path))
    if flat.problems:
        raise SpecError(places.error(*problem) for problem in flat.problems.items())
    description = f"Imported from the RETURNN network {Path(path).name}."
    spec, moves = fold({"description": description, **flat.spec})
    weighted = {old: x for old, x in flat.entries.items() if x.conversion}
    owners = {
        moves[old]: entry
        for old, entry in weighted.items()
        if isinstance(entry.body, dict) and "weights_of" not in entry.body
    }
    decays = {
        new + part: factor
        for new, entry in owners.items()
        for part, factor in entry.decays.items()
    }
    if not source.get("decouple_constraints"):
        spec["losses"] = _with_decay(spec["losses"], decays)
    text = to_yaml(spec)
    try:
        graph = build_graph(parse_spec(text.encode(), "imported", Path(), None))
    except SpecError as error:
        raise SpecError(_by_layer(error, text, flat, moves, places)) from None
    return Imported(
        text,
        tuple(places.warning(x, list(layers)) for x, layers in flat.warnings.items()),
        {path: x.shape for path, (x, _) in parameters(reach(graph.roots)).items()},
        {new: entry.conversion for new, entry in owners.items() if entry.conversion},
        frozenset(moves[old] for old in flat.called if old in moves),
    )


def _with_decay(losses: dict[str, Any], decays: Mapping[str, float]) -> dict[str, Any]:
    """Adds a loss for each value of `L2`, with the shortest paths that say where."""
    under: dict[str, set[float]] = defaultdict(set)
    for path, factor in decays.items():
        for start in _beginnings(path):
            under[start].add(factor)
    for factor in dict.fromkeys(filter(None, decays.values())):
        paths = {
            next(start for start in _beginnings(path) if under[start] == {factor}): None
            for path in decays
            if decays[path] == factor
        }
        where = {} if "" in paths else {"paths": list(paths)}
        loss = {"class": "weight_decay", "scale": factor, **where}
        losses = {**losses, unique("l2", losses): loss}
    return losses


def _beginnings(path: str) -> list[str]:
    parts = path.split(".")
    return [".".join(parts[:size]) for size in range(len(parts) + 1)]


def _by_layer(
    error: SpecError,
    text: str,
    flat: FlatSpec,
    moves: Mapping[str, str],
    places: _Places,
) -> Iterator[Diagnostic]:
    """Mistakes in the spec's text, as problems of the layers that they come from."""
    origins = {new: flat.origins.get(old, old) for old, new in moves.items()}
    for found in error.diagnostics:
        keys = _keys_at(text, found.position.line)
        path = ".".join(key for key in keys[1:] if key != "network")
        known = [origins[start] for start in _beginnings(path) if start in origins]
        layer = known[-1] if known and keys[0] == "network" else ".".join(keys[1:2])
        yield places.error(layer, f"its translation is refused: {found.message}")


def _keys_at(text: str, line: int) -> list[str]:
    keys, node = [], yaml.compose(text, yaml.SafeLoader)
    while isinstance(node, yaml.MappingNode):
        before = [pair for pair in node.value if pair[0].start_mark.line < line]
        if not before:
            break
        key, node = before[-1]
        keys.append(key.value)
    return keys


class _Places:
    """Messages about layers, at the lines of the source that define them."""

    def __init__(self, path: Path) -> None:
        self._source = Source(str(path))
        self._text = path.read_text(encoding="utf-8-sig", errors="replace")

    def error(self, layer: str, reason: str) -> Diagnostic:
        return Diagnostic(self._position(layer), f"cannot import `{layer}`: {reason}")

    def warning(self, message: str, layers: list[str]) -> Diagnostic:
        names, more = quoted_list(layers[:_MOST_NAMES]), len(layers) - _MOST_NAMES
        names += f" and {more} more" if more > 0 else ""
        return Diagnostic(
            self._position(layers[0]), f"{names}: {message}", severity="warning"
        )

    def _position(self, layer: str) -> Position:
        start = 0
        for name in layer.split("/"):
            key = re.compile(
                rf"""["']{re.escape(name)}["']\s*(:|\]\s*=)\s*(\{{|dict\()"""
            )
            setting = re.compile(
                rf"""(?m)^{re.escape(name)}\s*=|"{re.escape(name)}":"""
            )
            after = start + bool(start)
            if match := key.search(self._text, after) or setting.search(
                self._text, after
            ):
                start = match.start()
        line = self._text.count("\n", 0, start) + 1
        return Position(self._source, line, start - self._text.rfind("\n", 0, start))
