"""Which layer's variables a layer uses in place of its own."""

from __future__ import annotations

from typing import Any

from codegen.returnn.importer.problems import Unsupported
from codegen.returnn.importer.reading.options import Options


def reused_layer(options: Options) -> tuple[str | None, set[str]]:
    """The layer that `reuse_params` names, and the variables that stay its own."""
    given = options.get("reuse_params", None)
    if not given or isinstance(given, str):
        return given or None, set()
    reuse = options.inner("reuse_params")
    whole, mapping = _layer_in(reuse), reuse.inner("map")
    parts = {variable: _part(mapping, variable) for variable in mapping.given}
    own = {variable for variable, name in parts.items() if name is None}
    if whole is None and reuse.flag("auto_create_missing"):
        own |= {"W", "b"} - parts.keys()
    names = {whole, *parts.values()} - {None}
    if len(names) != 1:
        raise Unsupported("its `reuse_params` must name one layer")
    return names.pop(), own


def _part(mapping: Options, variable: str) -> str | None:
    given: Any = mapping.raw(variable)
    if given is None or isinstance(given, str):
        return given
    return _layer_in(mapping.inner(variable))


def _layer_in(reuse: Options) -> str | None:
    reuse.pass_over(
        "auto_create_missing", because="a variable that the owner lacks is an error"
    )
    name = reuse.get("reuse_layer", None)
    return None if name is None else str(name)
