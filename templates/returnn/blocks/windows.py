"""Convolution and pooling, which give a sequence the same result in any batch."""

from __future__ import annotations

import typing

from returnn.tf.util.data import Dim, FeatureDim, SpatialDim

from codegen.templates.returnn.blocks.basics import (
    formula_layer,
    rename_layer,
    subnetwork_layer,
)
from codegen.templates.returnn.blocks.selection import take_layer


def sliding_layers(
    name: str,
    source: str,
    layer: dict,
    axes: list[Dim],
    out_axes: list[Dim],
    padding: list[tuple[int, int]],
    value: float = 0.0,
) -> dict:
    """`layer` on sequences that are padded first, since `same` depends on the batch."""
    padded = [
        left + axis + right for axis, (left, right) in zip(axes, padding, strict=True)
    ]
    windows = [SpatialDim("windows", axis.dimension) for axis in out_axes]
    return {
        f"{name}_padded": {
            "class": "pad",
            "from": source,
            "axes": axes,
            "padding": padding,
            "value": value,
        },
        f"{name}_windows": {
            **layer,
            "from": f"{name}_padded",
            "padding": "valid",
            "in_spatial_dims": padded,
            "out_spatial_dims": windows,
        },
        name: rename_layer(f"{name}_windows", windows, out_axes),
    }


def conv_layer(
    source: str,
    axes: list[Dim],
    out_axes: list[Dim],
    size: tuple[int, ...],
    stride: tuple[int, ...],
    padding: list[tuple[int, int]],
    **options: object,
) -> dict:
    conv = {
        "class": "conv",
        "filter_size": size,
        "strides": stride,
        "name_scope": "",
        **options,
    }
    layers = sliding_layers("output", "x", conv, axes, out_axes, padding)
    return subnetwork_layer({"x": source}, layers)


def transposed_conv_layer(
    source: str,
    axes: list[Dim],
    out_axes: list[Dim],
    size: tuple[int, ...],
    stride: tuple[int, ...],
    padding: list[tuple[int, int]],
    in_dim: Dim,
    out_dim: Dim,
    init: str | float = "glorot_uniform",
    **options: object,
) -> dict:
    """Upsamples in full, and then cuts `padding` off each sequence."""
    window = [SpatialDim("window", frames) for frames in size]
    ins = FeatureDim("in", in_dim.dimension)
    outs = FeatureDim("out", out_dim.dimension)
    full = [
        axis * step + max(n - step, 0)
        for axis, n, step in zip(axes, size, stride, strict=True)
    ]
    layers = {
        "W": {
            "class": "variable",
            "shape": [*window, ins, outs],
            "init": init,
            "name_scope": "",
        },
        "filter": {"class": "transpose", "from": "W", "perm": [*window, outs, ins]},
        "cut_0": {
            "class": "transposed_conv",
            "from": "x",
            "filter": "filter",
            "filter_size": size,
            "strides": stride,
            "padding": "valid",
            "use_time_mask": True,
            "in_spatial_dims": axes,
            "out_spatial_dims": full,
            "in_dim": in_dim,
            "out_dim": out_dim,
            "name_scope": "",
            **options,
        },
    }
    for i, (left, _) in enumerate(padding):
        layers[f"frame_{i}"] = {
            "class": "range_in_axis",
            "from": "x",
            "axis": out_axes[i],
        }
        layers[f"place_{i}"] = formula_layer(f"$frame_{i} + {left}", f"frame_{i}")
        layers[f"cut_{i + 1}"] = take_layer(f"cut_{i}", f"place_{i}", full[i])
    layers["output"] = {"class": "copy", "from": f"cut_{len(axes)}"}
    return subnetwork_layer({"x": source}, layers)


def pooling_layers(
    name: str,
    source: str,
    axes: list[Dim],
    out_axes: list[Dim],
    size: tuple[int, ...],
    stride: tuple[int, ...],
    padding: list[tuple[int, int]],
    value: float = 0.0,
    **options: object,
) -> dict:
    pool = {"class": "pool", "pool_size": size, "strides": stride, **options}
    return sliding_layers(name, source, pool, axes, out_axes, padding, value)


def max_pool_layer(source: str, **window: typing.Any) -> dict:
    """The maximum of the real frames in each window, or zero if it has none."""
    layers = pooling_layers("max", "x", mode="max", value=float("-inf"), **window)
    layers["output"] = formula_layer(
        "tf.where($max <= tf.float32.min, 0.0, $max)", "max"
    )
    return subnetwork_layer({"x": source}, layers)


def average_pool_layer(source: str, **window: typing.Any) -> dict:
    """The average of the real frames in each window, or zero if it has none."""
    layers = {
        "ones": formula_layer("tf.ones_like($x)", "x"),
        **pooling_layers("average", "x", mode="avg", **window),
        **pooling_layers("share", "ones", mode="avg", **window),
        "output": formula_layer(
            "tf.math.divide_no_nan($average, $share)", "average", "share"
        ),
    }
    return subnetwork_layer({"x": source}, layers)
