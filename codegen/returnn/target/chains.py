"""Finds each `repeat` that is a plain chain of a module's instances."""

from __future__ import annotations

from codegen.returnn.target.net import Layer, Net, Previous, all_nets

_PLAIN = {"class", "from", "concat_sources", "subnetwork"}


def find_chains(root: Net) -> None:
    """Marks them, and gives each the sources of its first instance."""
    for net in all_nets(root):
        if net.scope.kind == "repeat" and net.holder and _is_chain(net):
            net.is_chain = True
            net.holder.options["from"] = net.layers[0].options["from"]


def _sources(layer: Layer) -> list[Layer | Previous]:
    sources = layer.options["from"]
    return sources if isinstance(sources, list) else [sources]


def _is_chain(net: Net) -> bool:
    *instances, _ = net.layers
    for index, layer in enumerate(instances):
        inner = layer.options.get("subnetwork")
        if not isinstance(inner, Net) or not inner.scope.module:
            return False
        if layer.name != str(index) or not _PLAIN.issuperset(layer.options):
            return False
        sources = _sources(layer)
        if not sources or sources[1:] != _sources(instances[0])[1:]:
            return False
        if index and _holder_of_output(sources[0], net) is not instances[index - 1]:
            return False
    return bool(instances)


def _holder_of_output(source: Layer | Previous, net: Net) -> Layer | None:
    """The layer of `net` whose result `source` is."""
    while isinstance(source, Layer) and source.net is not net:
        if source not in source.net.results or source.net.holder is None:
            return None
        source = source.net.holder
    return source if isinstance(source, Layer) else None
