"""`variable` layers that serve another layer as its weights, and become those."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from codegen.dims.tensor_type import FLOAT
from codegen.returnn.importer.problems import Unsupported
from codegen.returnn.importer.translating.common_options import check_read
from codegen.returnn.importer.translating.layer import Layer
from codegen.returnn.importer.translating.scopes import Site

_STATISTICS = ("mean", "variance")


def borrow(layer: Layer, names: Mapping[str, Any], has_own: bool = False) -> bool:
    """Makes these layers the variables of `layer`, if nothing is lost by that.

    Args:
        names: The layer for each variable, by the name that `layer` would give it.
        has_own: Whether `layer` has further variables.
    """
    sites = {key: _plain_variable(layer, name) for key, name in names.items()}
    lenders = {key: site for key, site in sites.items() if site}
    learned = [site for key, site in lenders.items() if not key.endswith(_STATISTICS)]
    learned += [layer.site] * (has_own or not learned)
    if len(lenders) < len(sites) or len({(x.decay, x.is_frozen) for x in learned}) > 1:
        return False
    for site in lenders.values():
        lender = Layer(layer.walk, site)
        lender.get("shape")
        lender.lose("init", "init_by_layer")
        lender.pass_over(
            "class",
            "dtype",
            "add_batch_axis",
            "add_time_axis",
            because="they make it a plain weight",
        )
        lender.pass_over(
            "saveable", "non_critical_for_restore", because="its absence is an error"
        )
        lender.pass_over("param_name", because="the conversion reads it")
        check_read(lender)
    layer.lenders, layer.trained_as = lenders, learned[0]
    return True


def borrow_layer_outputs(layer: Layer) -> None:
    """Follows a `reuse_params` whose `map` gives a `layer_output` for each variable."""
    given = layer.options.given.get("reuse_params")
    parts = given.get("map") if isinstance(given, dict) else None
    if not isinstance(parts, dict) or not any(
        isinstance(part, dict) and "layer_output" in part for part in parts.values()
    ):
        return
    mapping, names = layer.options.inner("reuse_params").inner("map"), {}
    for key in parts:
        part = mapping.inner(key)
        names[key] = part.get("layer_output")
        site, shape = _plain_variable(layer, names[key]), part.get("shape", None)
        if site and shape and part.given["shape"] != site.definition.get("shape"):
            raise Unsupported(f"`{names[key]}` must have the `shape` of `{key}`")
    if layer.options.given.get("L2") or not borrow(layer, names):
        raise Unsupported(
            "each `layer_output` must be a `variable` that nothing else reads; they must "
            "agree in `L2` and `trainable`, and the layer itself can have no `L2`"
        )


def _plain_variable(layer: Layer, name: Any) -> Site | None:
    site, _ = layer.walk.find(name, layer.site.scope)
    if not isinstance(site, Site) or site.path in layer.walk.knowledge.opened:
        return None
    given = site.definition
    is_widened = given.get("add_batch_axis") or given.get("add_time_axis")
    is_plain = given.get("dtype") in (None, FLOAT) and not is_widened
    return site if given.get("class") == "variable" and is_plain else None
