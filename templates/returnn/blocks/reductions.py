"""Blocks that combine the elements of an axis."""

from __future__ import annotations

from returnn.tf.util.data import Dim, FeatureDim

from codegen.templates.returnn.blocks.basics import (
    EXCLUDED_SCORE,
    formula_layer,
    subnetwork_layer,
)
from codegen.templates.returnn.blocks.selection import merge_layer


def softmax_layer(source: str, axis: Dim, log_space: bool = False) -> dict:
    """The softmax within each sequence."""
    layers = {
        "masked": {
            "class": "seq_len_mask",
            "from": "x",
            "axis": axis,
            "mask_value": EXCLUDED_SCORE,
        },
        "softmax": {
            "class": "softmax_over_spatial",
            "from": "masked",
            "axis": axis,
            "use_time_mask": False,
            "log_space": log_space,
        },
        "output": {
            "class": "seq_len_mask",
            "from": "softmax",
            "axis": axis,
            "mask_value": 0.0,
        },
    }
    return subnetwork_layer({"x": source}, layers)


def cumsum_layer(
    source: str, axis: Dim, reverse: bool = False, exclusive: bool = False
) -> dict:
    position = "self.output.get_axis_from_description(axis)"
    summed = formula_layer(
        f"tf.cumsum($masked, {position}, {exclusive}, {reverse})", "masked"
    )
    layers = {
        "position": {"class": "range_in_axis", "from": "x", "axis": axis},
        "length": {"class": "length", "from": "x", "axis": axis},
        "masked": formula_layer(
            "tf.where($position < $length, $x, tf.zeros_like($x))",
            "x",
            "position",
            "length",
        ),
        "output": summed | {"eval_locals": {"axis": axis}},
    }
    return subnetwork_layer({"x": source}, layers)


def maxout_layer(source: str, axis: Dim, out_dim: Dim) -> dict:
    pieces = FeatureDim("pieces", axis.dimension // out_dim.dimension)
    layers = {
        "pieces": {
            "class": "split_dims",
            "from": "x",
            "axis": axis,
            "dims": [out_dim, pieces],
        },
        "output": {"class": "reduce", "from": "pieces", "mode": "max", "axis": pieces},
    }
    return subnetwork_layer({"x": source}, layers)


def affine_layers(source: str, axis: Dim, scale: bool, bias: bool) -> dict:
    """The `output` of a norm, and its variables."""
    variable = {"class": "variable", "shape": [axis], "name_scope": ""}
    layers = {}
    formula = f"${source}"
    if scale:
        layers["scale"] = variable | {"init": 1.0}
        formula += " * $scale"
    if bias:
        layers["bias"] = variable | {"init": 0.0}
        formula += " + $bias"
    return layers | {"output": formula_layer(formula, source, *layers)}


def rms_norm_layer(
    source: str, axis: Dim, epsilon: float, scale: bool, bias: bool
) -> dict:
    layers = {
        "squares": formula_layer("tf.square($x)", "x"),
        "mean": {"class": "reduce", "from": "squares", "mode": "mean", "axis": axis},
        "normed": formula_layer(f"$x * tf.math.rsqrt($mean + {epsilon})", "x", "mean"),
    }
    return subnetwork_layer(
        {"x": source}, layers | affine_layers("normed", axis, scale, bias)
    )


def l2_normalize_layer(source: str, axis: Dim, epsilon: float) -> dict:
    """The bound comes before the root, whose slope at 0 is infinite."""
    layers = {
        "squares": formula_layer("tf.square($x)", "x"),
        "sum": {"class": "reduce", "from": "squares", "mode": "sum", "axis": axis},
        "output": formula_layer(
            f"$x / tf.sqrt(tf.maximum($sum, {epsilon} ** 2))", "x", "sum"
        ),
    }
    return subnetwork_layer({"x": source}, layers)


def group_norm_layer(
    source: str,
    axis: Dim,
    axes: list[Dim],
    groups: int,
    epsilon: float,
    scale: bool,
    bias: bool,
) -> dict:
    dims = [
        FeatureDim("groups", groups),
        FeatureDim("members", axis.dimension // groups),
    ]
    mean = {"class": "reduce", "mode": "mean", "axis": [*axes, dims[1]]}
    layers = {
        "grouped": {"class": "split_dims", "from": "x", "axis": axis, "dims": dims},
        "mean": mean | {"from": "grouped"},
        "centred": formula_layer("$grouped - $mean", "grouped", "mean"),
        "squares": formula_layer("tf.square($centred)", "centred"),
        "variance": mean | {"from": "squares"},
        "normed": formula_layer(
            f"$centred * tf.math.rsqrt($variance + {epsilon})", "centred", "variance"
        ),
        "merged": merge_layer("normed", dims, axis),
    }
    return subnetwork_layer(
        {"x": source}, layers | affine_layers("merged", axis, scale, bias)
    )


def cross_entropy_layer(
    source: str, target: str, axis: Dim, smoothing: float = 0.0, is_dense: bool = False
) -> dict:
    """RETURNN's `label_smoothing` leaves out the true label, and subtracts a constant."""
    total = {"class": "reduce", "mode": "sum", "axis": axis}
    layers = {
        "log_probs": {
            "class": "softmax_over_spatial",
            "from": "x",
            "axis": axis,
            "log_space": True,
        },
        "true": {
            "class": "gather",
            "from": "log_probs",
            "axis": axis,
            "position": "target",
        },
        "output": formula_layer("-$true", "true"),
    }
    if is_dense:
        layers["weighted"] = formula_layer(
            "tf.math.multiply_no_nan($log_probs, $target)", "log_probs", "target"
        )
        layers["true"] = total | {"from": "weighted"}
    if smoothing:
        layers["all"] = total | {"from": "log_probs"}
        formula = f"-{1 - smoothing} * $true - {smoothing / axis.dimension} * $all"
        layers["output"] = formula_layer(formula, "true", "all")
    return subnetwork_layer({"x": source, "target": target}, layers)
