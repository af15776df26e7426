"""Multi-head attention, and the ways in which positions enter it."""

from __future__ import annotations

from collections.abc import Callable

from returnn.tf.util.data import Dim, FeatureDim, SpatialDim, single_step_dim

from codegen.templates.returnn.blocks.basics import (
    dropout_layer,
    formula_layer,
    rename_layer,
    subnetwork_layer,
)
from codegen.templates.returnn.blocks.reductions import softmax_layer
from codegen.templates.returnn.blocks.selection import merge_layer


def attention_layer(
    source: str,
    path: str,
    axis: Dim,
    heads: int,
    head_size: int,
    out_dim: Dim,
    memory: str | None = None,
    shares_axis: bool = False,
    step: str | None = None,
    mask: str | None = None,
    positions: Callable | None = None,
    kv_heads: int | None = None,
    in_dim: Dim | None = None,
    memory_dim: Dim | None = None,
    dropout: float = 0.0,
    bias: bool = True,
    key_bias: bool | None = None,
    output_projection: bool = True,
    weight_init: str | float = "glorot_uniform",
    bias_init: str | float = 0.0,
) -> dict:
    """Attends along `axis` of `memory`, or else of `source` itself.

    `shares_axis` says that `source` has the memory's axis too, or is a step along it.
    With `single_step_dim` it attends to the steps of its loop so far, and `step` counts
    those. `mask` is a condition on the positions `query` and `key`.
    """
    head_dim = FeatureDim(f"{path}.head", head_size)
    kv_dims = [FeatureDim(f"{path}.heads", kv_heads or heads), head_dim]
    query_dims = list(kv_dims)
    if kv_heads:
        query_dims.insert(1, FeatureDim(f"{path}.group", heads // kv_heads))
    is_step = axis is single_step_dim
    keys_dim = SpatialDim(f"{path}.keys", None if is_step else axis.dimension)
    if memory and not shares_axis:
        keys_dim = axis

    def linear(source: str, in_dim: Dim | None, out_dim: Dim, bias: bool) -> dict:
        return {
            "class": "linear",
            "from": source,
            "in_dim": in_dim,
            "out_dim": out_dim,
            "with_bias": bias,
            "forward_weights_init": weight_init,
            "bias_init": bias_init if bias else 0.0,
        }

    layers = {}
    keys_source = ("memory", memory_dim) if memory else ("x", in_dim)
    for name, (x, feature), dims, has_bias in (
        ("query", ("x", in_dim), query_dims, bias),
        ("key", keys_source, kv_dims, bias if key_bias is None else key_bias),
        ("value", keys_source, kv_dims, bias),
    ):
        count = heads if name == "query" else kv_heads or heads
        joined = FeatureDim(f"{path}.{name}", count * head_size)
        layers[name] = linear(x, feature, joined, has_bias)
        layers[f"{name}_heads"] = {
            "class": "split_dims",
            "from": name,
            "axis": joined,
            "dims": dims,
        }
    for name in ("key", "value"):
        if is_step:
            history = {"class": "cum_concat", "out_spatial_dim": keys_dim}
            layers[f"{name}s"] = history | {"from": f"{name}_heads"}
        elif keys_dim is axis:
            layers[f"{name}s"] = {"class": "copy", "from": f"{name}_heads"}
        else:
            layers[f"{name}s"] = rename_layer(f"{name}_heads", [axis], [keys_dim])
    layers |= {
        "query_position": {"class": "range_in_axis", "from": "x", "axis": axis},
        "key_position": {"class": "range_in_axis", "from": "values", "axis": keys_dim},
        "scores": {"class": "dot", "from": ["query_heads", "keys"], "reduce": head_dim},
        "energy": formula_layer(f"{{0}} * {head_size}**-0.5", "scores"),
        "weights": {
            "class": "softmax_over_spatial",
            "from": "energy",
            "axis": keys_dim,
        },
    }
    if step:
        layers["query_position"] = {"class": "copy", "from": f"base:{step}"}
    if axis.dimension is None:
        layers["weights"] = softmax_layer("energy", keys_dim)
    if positions:
        layers |= positions(layers, query_dims, weight_init)
    if mask:
        mask = mask.replace("query", "{1}").replace("key", "{2}")
        places = "query_position", "key_position"
        zeros = "0 * tf.cast({1} + {2}, 'float32')"  # RETURNN needs all sources read
        for name, value in ("energy", -1e30), ("weights", 0.0):
            layers[f"unmasked_{name}"] = layers[name]
            formula = f"tf.where({mask}, {{0}}, {value} + {zeros})"
            layers[name] = formula_layer(formula, f"unmasked_{name}", *places)
    context_dim = FeatureDim(f"{path}.context", heads * head_size)
    merged = context_dim if output_projection else out_dim
    layers |= {
        "dropped": dropout_layer("weights", dropout),
        "context": {"class": "dot", "from": ["dropped", "values"], "reduce": keys_dim},
        "merged": merge_layer("context", query_dims, merged),
        "output": {"class": "copy", "from": "merged"},
    }
    if output_projection:
        layers["output"] = linear("merged", merged, out_dim, bias)
    sources = {"x": source} | ({"memory": memory} if memory else {})
    return subnetwork_layer(sources, layers)


def sinusoid_formula(size: int, base: float = 10000.0, interleaved: bool = True) -> str:
    """The encoding of the position `{0}`, at the index `{1}` of the feature dim."""
    half = size // 2
    if interleaved:
        exponent, is_sine = f"{{1}} // 2 * 2 / {size}", "tf.equal({1} % 2, 0)"
    else:
        exponent = f"{{1}} % {max(half, 1)} / {max(half - 1, 1)}"
        is_sine = f"{{1}} < {half}"
    angle = f"tf.cast({{0}}, 'float32') * tf.cast({base} ** -({exponent}), 'float32')"
    formula = f"tf.where({is_sine}, tf.sin({angle}), tf.cos({angle}))"
    return formula if interleaved else f"tf.where({{1}} < {2 * half}, {formula}, 0.0)"


def positional_encoding_layer(
    source: str,
    feature_dim: Dim,
    axis: Dim | None = None,
    step: str | None = None,
    offset: int = 0,
    base: float = 10000.0,
    interleaved: bool = True,
) -> dict:
    """Sinusoids with the dims of `source`, for each position of `axis` or for `step`."""
    sinusoid = sinusoid_formula(feature_dim.dimension, base, interleaved)
    layers = {
        "frame": {"class": "range_in_axis", "from": "x", "axis": axis},
        "position": formula_layer(
            f"{{0}} + {offset}", f"base:{step}" if step else "frame"
        ),
        "index": {"class": "range_in_axis", "from": [], "axis": feature_dim},
        "encoding": formula_layer(sinusoid, "position", "index", dtype="float32"),
        "output": formula_layer("tf.zeros_like({0}) + {1}", "x", "encoding"),
    }
    return subnetwork_layer({"x": source}, layers)


def distance_score_layers(distances_dim: Dim) -> dict:
    """Adds to each of the `content_scores` the one of `by_distance` that `pair` picks."""
    return {
        "position_scores": {
            "class": "gather",
            "from": "by_distance",
            "axis": distances_dim,
            "position": "pair",
        },
        "scores": formula_layer("{0} + {1}", "content_scores", "position_scores"),
    }


def relative_positions(size: int) -> Callable:
    """Dai et al. 2019. Each distance is encoded once, and each pair picks its own."""

    def scores(layers: dict, dims: list[Dim], init: str | float) -> dict:
        distances_dim = SpatialDim("distances")
        encoding_dim = FeatureDim("encoding", size)
        joined = layers["query"]["out_dim"]
        heads = FeatureDim("heads", joined.dimension // dims[-1].dimension)
        result = {
            "reach": formula_layer(
                "tf.size(source(0, False))", "key_position", dim_tags=[]
            ),
            "count": formula_layer("2 * {0}", "reach"),
            "slot": {
                "class": "range_from_length",
                "from": "count",
                "out_spatial_dim": distances_dim,
            },
            "distance": formula_layer("{0} - {1}", "slot", "reach"),
            "index": {"class": "range_in_axis", "from": [], "axis": encoding_dim},
            "encoding": formula_layer(
                sinusoid_formula(size), "distance", "index", dtype="float32"
            ),
            "position": {
                "class": "linear",
                "from": "encoding",
                "in_dim": encoding_dim,
                "out_dim": joined,
                "with_bias": False,
                "forward_weights_init": init,
            },
            "position_heads": {
                "class": "split_dims",
                "from": "position",
                "axis": joined,
                "dims": dims,
            },
        }
        for name in ("content", "position"):
            result[f"{name}_bias"] = {
                "class": "variable",
                "shape": [heads, dims[-1]],
                "param_name": "b",
            }
            result[f"{name}_offset"] = {
                "class": "split_dims",
                "from": f"{name}_bias",
                "axis": heads,
                "dims": dims[:-1],
            }
            result[f"{name}_query"] = formula_layer(
                "{0} + {1}", "query_heads", f"{name}_offset"
            )
        dot = {"class": "dot", "reduce": dims[-1]}
        return result | {
            "content_scores": dot | {"from": ["content_query", "keys"]},
            "by_distance": dot | {"from": ["position_query", "position_heads"]},
            "pair": formula_layer(
                "{0} - {1} + {2}", "query_position", "key_position", "reach"
            ),
            **distance_score_layers(distances_dim),
        }

    return scores


def clipped_positions(max_distance: int) -> Callable:
    """Shaw et al. 2018, on the keys."""

    def scores(layers: dict, dims: list[Dim], init: str | float) -> dict:
        distances_dim = FeatureDim("distances", 2 * max_distance + 1)
        row = f"tf.clip_by_value({{1}} - {{0}} + {max_distance}, 0, {2 * max_distance})"
        return {
            "position": {
                "class": "variable",
                "shape": [distances_dim, dims[-1]],
                "param_name": "W",
                "init": init,
            },
            "content_scores": layers["scores"],
            "by_distance": {
                "class": "dot",
                "from": ["query_heads", "position"],
                "reduce": dims[-1],
            },
            "pair": formula_layer(row, "query_position", "key_position"),
            **distance_score_layers(distances_dim),
        }

    return scores


def rotary_positions(base: float) -> Callable:
    """Su et al. 2021. Element `n` of a head turns with element `n + size / 2`."""

    def scores(layers: dict, dims: list[Dim], init: str | float) -> dict:
        size, half = dims[-1].dimension, dims[-1].dimension // 2
        speed = f"tf.cast({base} ** -({{3}} % {half} / {half}), 'float32')"
        angle = f"tf.cast({{2}}, 'float32') * {speed}"
        partner = f"tf.where({{3}} < {half}, -{{1}}, {{1}})"
        turned = f"{{0}} * tf.cos({angle}) + {partner} * tf.sin({angle})"
        result = {
            "index": {"class": "range_in_axis", "from": [], "axis": dims[-1]},
            "partner": formula_layer(f"({{0}} + {half}) % {size}", "index"),
            "scores": layers["scores"] | {"from": ["turned_query", "turned_key"]},
        }
        for name, x in ("query", "query_heads"), ("key", "keys"):
            result[f"{name}_partner"] = {
                "class": "gather",
                "from": x,
                "axis": dims[-1],
                "position": "partner",
            }
            result[f"turned_{name}"] = formula_layer(
                turned, x, f"{name}_partner", f"{name}_position", "index"
            )
        return result

    return scores
