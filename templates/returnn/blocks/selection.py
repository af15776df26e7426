"""Picking elements by position."""

from __future__ import annotations

import typing

from returnn.tf.util.data import Dim

from codegen.templates.returnn.blocks.basics import (
    formula_layer,
    rename_layer,
    subnetwork_layer,
)


def take_layer(source: str, position: str, axis: Dim, fill: float = 0) -> dict:
    """`source[position]` along `axis`, and `fill` outside each sequence."""
    is_inside = "($position >= 0) & ($position < $length)"
    filled = f"tf.where({is_inside}, $taken, tf.cast(fill, $taken.dtype))"
    layers = {
        "length": {"class": "length", "from": "x", "axis": axis},
        "valid": formula_layer(
            "tf.maximum(tf.minimum($position, $length - 1), 0)", "position", "length"
        ),
        "taken": {"class": "gather", "from": "x", "axis": axis, "position": "valid"},
        "output": formula_layer(filled, "taken", "position", "length"),
    }
    layers["output"]["eval_locals"] = {"fill": fill}
    return subnetwork_layer({"x": source, "position": position}, layers)


def reverse_layer(source: str, axis: Dim, lengths: str | None = None) -> dict:
    """Each sequence reversed within its length. A negative slice would move the padding."""
    layers = {
        "position": {"class": "range_in_axis", "from": "x", "axis": axis},
        "mirrored": formula_layer(
            "tf.where($position < $length, $length - 1 - $position, $position)",
            "position",
            "length",
        ),
        "output": {
            "class": "gather",
            "from": "x",
            "axis": axis,
            "position": "mirrored",
        },
    }
    if lengths:
        return subnetwork_layer({"x": source, "length": lengths}, layers)
    layers["length"] = {"class": "length", "from": "x", "axis": axis}
    return subnetwork_layer({"x": source}, layers)


def slice_layer(
    source: str, axis: Dim, out_dim: Dim, start: int, stop: int, step: int = 1
) -> dict:
    """A part of a static axis, under the dim `out_dim`."""
    part = Dim(out_dim.dimension, name="part", kind=axis.kind)
    layers = {
        "part": {
            "class": "slice",
            "from": "x",
            "axis": axis,
            "out_dim": part,
            "slice_start": start,
            "slice_end": stop,
            "slice_step": step,
        },
        "output": rename_layer("part", [part], [out_dim]),
    }
    return subnetwork_layer({"x": source}, layers)


def pad_layer(
    source: str, axis: Dim, out_dim: Dim, padding: tuple[int, int], value: float
) -> dict:
    layers = {
        "padded": {
            "class": "pad",
            "from": "x",
            "axes": axis,
            "padding": padding,
            "value": value,
        },
        "output": rename_layer("padded", [padding[0] + axis + padding[1]], [out_dim]),
    }
    return subnetwork_layer({"x": source}, layers)


def merge_layer(source: str, axes: list[Dim], out_dim: Dim) -> dict:
    product = axes[0]
    for axis in axes[1:]:
        product *= axis
    layers = {
        "merged": {"class": "merge_dims", "from": "x", "axes": axes},
        "output": rename_layer("merged", [product], [out_dim]),
    }
    return subnetwork_layer({"x": source}, layers)


def checked_position_layer(
    position: str, length: str, step: str, steps: str, reader: str
) -> dict:
    """`position`, or an error at run time if a real step is past `length`."""

    def checked(position: typing.Any, is_past: typing.Any) -> typing.Any:
        from returnn.tf.compat import v1 as tf

        message = f"`{reader}` reads past the end of its axis; set `fill`"
        check = tf.Assert(tf.logical_not(tf.reduce_any(is_past)), [message])
        with tf.control_dependencies([check]):
            return position + tf.zeros_like(tf.identity(is_past), tf.int32)

    return {
        "class": "eval",
        "from": [position, length, step, steps],
        "eval": "checked(source(0), (source(0) >= source(1)) & (source(2) < source(3)))",
        "eval_locals": {"checked": checked},
        "allow_broadcast_all_sources": True,
    }
