"""What the other blocks build on. RETURNN takes every global name of a config for an
option, so none of these names may be one."""

from __future__ import annotations

import string

from returnn.tf.util.data import Dim

# The score of what must get no weight. It is finite, so that a row of them gives no NaN.
EXCLUDED_SCORE = -1e30


def derived_tag(path: str, dim: Dim) -> Dim:
    """The same dim, under a name of its own."""
    return dim.copy(description=path)


def subnetwork_layer(sources: dict, layers: dict) -> dict:
    """A subnetwork whose `layers` know each source by its key."""
    inputs = {
        name: {"class": "copy", "from": f"base:{source}"}
        for name, source in sources.items()
    }
    return {"class": "subnetwork", "from": [], "subnetwork": inputs | layers}


def formula_layer(formula: str, *sources: str, **out_type: object) -> dict:
    """An `eval` layer. In its formula, `$x` is the source `x`, and `$prev_x` is `prev:x`."""
    calls = {name.replace(":", "_"): f"source({i})" for i, name in enumerate(sources)}
    return {
        "class": "eval",
        "from": list(sources),
        "eval": string.Template(formula).substitute(calls),
        "out_type": out_type,
        "allow_broadcast_all_sources": True,
    }


def dropout_layer(source: str, rate: float) -> dict:
    """A draw for each element. By default, RETURNN uses one mask for all frames."""
    return {
        "class": "dropout",
        "from": source,
        "dropout": rate,
        "dropout_noise_shape": {"*": None},
    }


def chain_layer(sources: str | list[str], nets: list[dict]) -> dict:
    """The nets one after the other. Each gets the previous result as its first input."""
    sources = [sources] if isinstance(sources, str) else sources
    first, *others = (f"base:{source}" for source in sources)
    layers = {}
    for i, net in enumerate(nets):
        # Not just "1": RETURNN would take that source for `data:1`.
        previous = f"{i - 1}/output" if i else first
        layers[str(i)] = {
            "class": "subnetwork",
            "from": [previous, *others],
            "concat_sources": not others,
            "subnetwork": net,
        }
    layers["output"] = {"class": "copy", "from": str(len(nets) - 1)}
    return {"class": "subnetwork", "from": [], "subnetwork": layers}


def rename_layer(source: str, old: list[Dim], new: list[Dim]) -> dict:
    tags = list(zip(old, new, strict=True))
    return {"class": "reinterpret_data", "from": source, "set_dim_tags": tags}
