"""`cond`, which runs one of two layers for the whole batch."""

from __future__ import annotations

from typing import Any

from codegen.returnn.importer.draft import Entry, path_in, reference
from codegen.returnn.importer.problems import Mismatch, Unsupported
from codegen.returnn.importer.translating.layer import Layer, translates
from codegen.returnn.importer.translating.pairing import arrange
from codegen.returnn.importer.translating.scopes import Scope, all_layers
from codegen.returnn.importer.translating.tensors import Value

_SIDES = {"then": "true_layer", "else": "false_layer"}
_ON_VARIABLES = {"L2", "trainable", "name_scope"}


@translates("cond")
def cond(layer: Layer) -> Value:
    layer.pass_over("from", because="only its branches have inputs")
    site, condition = layer.site, _beside(layer, "condition")
    if condition.axes or condition.dtype != "bool":
        raise Mismatch("its `condition` must be one bool for the whole batch")
    body = layer.walk.entries.get(path_in(condition.text) or "", Entry("")).body
    if body in ("true", "false") and not _ON_VARIABLES & site.definition.keys():
        # RETURNN never builds the other branch, so a checkpoint lacks its variables.
        layer.pass_over(*_SIDES.values(), because="one is never chosen")
        return _beside(layer, f"{body}_layer")
    scopes = {side: _branch(layer, side) for side in _SIDES}
    results = [layer.walk.read(_SIDES[side], scopes[side]) for side in _SIDES]
    (a, b), _ = layer.pairing.align(results)
    if set(a.axes) != set(b.axes) or a.dtype != b.dtype:
        raise Mismatch(f"its branches differ in type: {a.shape} and {b.shape}")
    entry = {"class": "cond", "cond": condition.text}
    for side, y in zip(_SIDES, (a, arrange(b, a.axes)), strict=True):
        path = scopes[side].spec_path("#result", "output")
        layer.entries[path], entry[side] = Entry(y.text), reference(path)
    layer.entries[site.spec_path] = Entry(entry)
    return a.then(reference(site.spec_path))


def _beside(layer: Layer, option: str) -> Value:
    """The value of an option that names a layer, or defines one."""
    if not isinstance(layer.options.raw(option), dict):
        return layer.read(layer.get(option))
    name = f"{layer.site.name}:{option}"
    layer.site.scope.definitions.setdefault(name, _definition(layer, option))
    return layer.read(name)


def _branch(layer: Layer, side: str) -> Scope:
    site, option = layer.site, _SIDES[side]
    if (site.name, side) not in site.scope.branches:
        scope = Scope({option: _definition(layer, option)}, site, side=side)
        # RETURNN steps out of the name scope of the `cond`, for the branch to enter it.
        scope.variables = "".join(site.variables.rpartition("/")[:2])
        site.scope.branches[site.name, side] = scope
    return site.scope.branches[site.name, side]


def _definition(layer: Layer, option: str) -> dict[str, Any]:
    """A layer that RETURNN builds under the name of the `cond`."""
    given = layer.options.raw(option)
    if not isinstance(given, dict):
        return {"class": "copy", "from": [layer.get(option)]}
    for path, inner in all_layers({option: given}):
        if inner.get("loss") or inner.get("L2") or not inner.get("trainable", True):
            raise Unsupported(f"`{path}` can have no `loss`, `L2` or `trainable`")
    return {**given, "#name": layer.site.name}
