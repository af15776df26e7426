"""Gives layers their names, and puts their variables where the weights' paths say."""

from __future__ import annotations

import itertools

from codegen.ir.nodes import Path
from codegen.returnn.target.net import Claim, Layer, Net, all_nets


def ascii_name(name: str) -> str:
    """A name that TensorFlow takes for a scope."""
    text = "".join(c if c.isascii() else f"u{ord(c):04x}" for c in name)
    return "layer" + text if text.startswith("_") else text


def name_layers(root: Net) -> None:
    for net in all_nets(root):
        taken = set()
        for layer in sorted(net.layers, key=lambda layer: layer.claim):
            wish = ascii_name(layer.wish)
            numbered = (f"{wish}_{number}" for number in itertools.count(2))
            layer.name = next(
                name
                for name in itertools.chain([wish], numbered)
                if name not in taken
                and (name not in net.reserved or layer.claim is Claim.FIXED)
            )
            taken.add(layer.name)


def place_variables(net: Net, around: str = "") -> None:
    """Sets `name_scope` wherever RETURNN's own choice is not the weights' path.

    So a checkpoint's names follow from the weights' paths alone, and layers with one
    path share their variables.
    """
    for layer in net.layers:
        inner_nets = layer.nets
        path = layer.weights_path
        if inner_nets and any(map(_has_variables, inner_nets)):
            path = inner_nets[0].scope.weights_path[: -1 if inner_nets[1:] else None]
        scope = around + layer.name
        is_rec = layer.options.get("class") == "rec" or "name_scope" in layer.options
        if path is not None:
            wanted = scope_of(path)
            if wanted != scope or is_rec:  # without the option, `rec` adds `/rec`
                is_near = bool(around) and wanted.startswith(around)
                relative = wanted.removeprefix(around) if is_near else f"/{wanted}"
                layer.options["name_scope"] = (
                    layer.name if wanted == scope else relative
                )
            layer.variable_scope = scope = wanted
        for inner in inner_nets:
            place_variables(inner, f"{scope}/")


def scope_of(path: Path) -> str:
    return "/".join(map(ascii_name, path))


def _has_variables(net: Net) -> bool:
    layers: list[Layer] = [x for inner in all_nets(net) for x in inner.layers]
    return any(layer.weights_path is not None for layer in layers)
