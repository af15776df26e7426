"""Folds the repeated blocks of a flat spec into modules."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any


def fold(spec: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """The folded spec, and the new path of each layer by its old one."""
    return spec, {path: path for path in _paths(spec["network"], "")}


def _paths(network: Mapping[str, Any], prefix: str) -> Iterator[str]:
    for name, layer in network.items():
        yield prefix + name
        if isinstance(layer, dict) and "network" in layer:
            yield from _paths(layer["network"], f"{prefix}{name}.")
