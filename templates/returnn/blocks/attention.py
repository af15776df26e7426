"""Multi-head attention, and the ways in which positions enter it."""

from __future__ import annotations

import math
import typing

from returnn.tf.util.data import Dim, FeatureDim, SpatialDim, single_step_dim

from codegen.templates.returnn.blocks.basics import (
    EXCLUDED_SCORE,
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
    *,
    axis: Dim,
    heads: int,
    head_size: int,
    out_dim: Dim,
    memory: str | None = None,
    shares_axis: bool = False,
    step: str | None = None,
    mask: str | None = None,
    positions: typing.Callable | None = None,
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
    heads_dim = FeatureDim(f"{path}.heads", kv_heads or heads)
    kv_dims = [heads_dim, head_dim]
    query_dims = kv_dims
    if kv_heads:
        group_dim = FeatureDim(f"{path}.group", heads // kv_heads)
        query_dims = [heads_dim, group_dim, head_dim]
    is_step = axis is single_step_dim
    if memory and not shares_axis:
        keys_dim = axis
    else:
        keys_dim = SpatialDim(f"{path}.keys", None if is_step else axis.dimension)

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

    def projection(
        name: str, source: str, in_dim: Dim | None, dims: list[Dim], bias: bool
    ) -> dict:
        size = math.prod(dim.dimension for dim in dims)
        joined = FeatureDim(f"{path}.{name}", size)
        split = {"class": "split_dims", "from": name, "axis": joined, "dims": dims}
        return {name: linear(source, in_dim, joined, bias), f"{name}_heads": split}

    def along_keys(source: str) -> dict:
        if is_step:
            return {"class": "cum_concat", "out_spatial_dim": keys_dim, "from": source}
        if keys_dim is axis:
            return {"class": "copy", "from": source}
        return rename_layer(source, [axis], [keys_dim])

    attended = "memory" if memory else "x"
    attended_dim = memory_dim if memory else in_dim
    key_bias = bias if key_bias is None else key_bias
    layers = {
        **projection("query", "x", in_dim, query_dims, bias),
        **projection("key", attended, attended_dim, kv_dims, key_bias),
        **projection("value", attended, attended_dim, kv_dims, bias),
        "keys": along_keys("key_heads"),
        "values": along_keys("value_heads"),
        "query_position": {"class": "range_in_axis", "from": "x", "axis": axis},
        "key_position": {"class": "range_in_axis", "from": "values", "axis": keys_dim},
        "scores": {"class": "dot", "from": ["query_heads", "keys"], "reduce": head_dim},
        "energy": formula_layer(f"$scores * {head_size}**-0.5", "scores"),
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
        layers |= masking_layers("energy", layers["energy"], mask, EXCLUDED_SCORE)
        layers |= masking_layers("weights", layers["weights"], mask, 0.0)

    context_dim = FeatureDim(f"{path}.context", heads * head_size)
    merged_dim = context_dim if output_projection else out_dim
    layers |= {
        "dropped": dropout_layer("weights", dropout),
        "context": {"class": "dot", "from": ["dropped", "values"], "reduce": keys_dim},
        "merged": merge_layer("context", query_dims, merged_dim),
        "output": {"class": "copy", "from": "merged"},
    }
    if output_projection:
        layers["output"] = linear("merged", merged_dim, out_dim, bias)
    sources = {"x": source, "memory": memory} if memory else {"x": source}
    return subnetwork_layer(sources, layers)


def masking_layers(name: str, layer: dict, mask: str, value: float) -> dict:
    """`layer`, with `value` for each query and key for which `mask` does not hold."""
    mask = mask.replace("query", "$query_position").replace("key", "$key_position")
    # RETURNN wants each source read, though a mask may need only one position.
    zeros = "0 * tf.cast($query_position + $key_position, 'float32')"
    unmasked = f"unmasked_{name}"
    formula = f"tf.where({mask}, ${unmasked}, {value} + {zeros})"
    return {
        unmasked: layer,
        name: formula_layer(formula, unmasked, "query_position", "key_position"),
    }


def sinusoid_layer(
    position: str, size: int, base: float = 10000.0, interleaved: bool = True
) -> dict:
    """The encoding of `position`, for each `index` of the feature dim."""
    half = size // 2
    if interleaved:
        exponent = f"$index // 2 * 2 / {size}"
        is_sine = "tf.equal($index % 2, 0)"
    else:
        exponent = f"$index % {max(half, 1)} / {max(half - 1, 1)}"
        is_sine = f"$index < {half}"
    rate = f"tf.cast({base} ** -({exponent}), 'float32')"
    angle = f"tf.cast(${position}, 'float32') * {rate}"
    formula = f"tf.where({is_sine}, tf.sin({angle}), tf.cos({angle}))"
    if not interleaved:  # an odd size ends with a zero
        formula = f"tf.where($index < {2 * half}, {formula}, 0.0)"
    return formula_layer(formula, position, "index", dtype="float32")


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
    frame = {"class": "range_in_axis", "from": "x", "axis": axis}
    layers = {
        "frame": {"class": "copy", "from": f"base:{step}"} if step else frame,
        "position": formula_layer(f"$frame + {offset}", "frame"),
        "index": {"class": "range_in_axis", "from": [], "axis": feature_dim},
        "encoding": sinusoid_layer(
            "position", feature_dim.dimension, base, interleaved
        ),
        "output": formula_layer("tf.zeros_like($x) + $encoding", "x", "encoding"),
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
        "scores": formula_layer(
            "$content_scores + $position_scores", "content_scores", "position_scores"
        ),
    }


def relative_positions(size: int) -> typing.Callable:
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
            "count": formula_layer("2 * $reach", "reach"),
            "slot": {
                "class": "range_from_length",
                "from": "count",
                "out_spatial_dim": distances_dim,
            },
            "distance": formula_layer("$slot - $reach", "slot", "reach"),
            "index": {"class": "range_in_axis", "from": [], "axis": encoding_dim},
            "encoding": sinusoid_layer("distance", size),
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
                f"$query_heads + ${name}_offset", "query_heads", f"{name}_offset"
            )
        dot = {"class": "dot", "reduce": dims[-1]}
        return result | {
            "content_scores": dot | {"from": ["content_query", "keys"]},
            "by_distance": dot | {"from": ["position_query", "position_heads"]},
            "pair": formula_layer(
                "$query_position - $key_position + $reach",
                "query_position",
                "key_position",
                "reach",
            ),
            **distance_score_layers(distances_dim),
        }

    return scores


def clipped_positions(max_distance: int) -> typing.Callable:
    """Shaw et al. 2018, on the keys."""

    def scores(layers: dict, dims: list[Dim], init: str | float) -> dict:
        distances_dim = FeatureDim("distances", 2 * max_distance + 1)
        distance = "$key_position - $query_position"
        row = f"tf.clip_by_value({distance} + {max_distance}, 0, {2 * max_distance})"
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


def rotary_positions(base: float) -> typing.Callable:
    """Su et al. 2021. Element `n` of a head turns with element `n + size / 2`."""

    def scores(layers: dict, dims: list[Dim], init: str | float) -> dict:
        size = dims[-1].dimension
        half = size // 2
        rate = f"tf.cast({base} ** -($index % {half} / {half}), 'float32')"
        result = {
            "index": {"class": "range_in_axis", "from": [], "axis": dims[-1]},
            "partner": formula_layer(f"($index + {half}) % {size}", "index"),
            "scores": layers["scores"] | {"from": ["turned_query", "turned_key"]},
        }
        for name, x in ("query", "query_heads"), ("key", "keys"):
            partner = f"{name}_partner"
            position = f"{name}_position"
            result[partner] = {
                "class": "gather",
                "from": x,
                "axis": dims[-1],
                "position": "partner",
            }
            angle = f"tf.cast(${position}, 'float32') * {rate}"
            across = f"tf.where($index < {half}, -${partner}, ${partner})"
            turned = f"${x} * tf.cos({angle}) + {across} * tf.sin({angle})"
            result[f"turned_{name}"] = formula_layer(
                turned, x, partner, position, "index"
            )
        return result

    return scores
