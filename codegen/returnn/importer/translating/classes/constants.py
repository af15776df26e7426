"""Constant numbers and arrays."""

from __future__ import annotations

from typing import Any

from codegen.dims.tensor_type import FLOAT, promote
from codegen.returnn.importer.problems import Mismatch, Unsupported
from codegen.returnn.importer.reading.dim_tags import is_dim
from codegen.returnn.importer.translating.axes import find_axis
from codegen.returnn.importer.translating.dim_labels import sequence_of
from codegen.returnn.importer.translating.inputs import spec_dtype
from codegen.returnn.importer.translating.layer import Layer, translates
from codegen.returnn.importer.translating.tensors import (
    BATCH,
    Axis,
    Value,
    as_dtype,
    call,
    number,
    unless,
)


@translates("constant")
def constant(layer: Layer) -> Value:
    sizes, values = _flattened(layer.get("value", 0.0))
    dtypes = {number(value).dtype for value in values}
    dtype = spec_dtype(layer.get("dtype", promote(dtypes)))
    values = [as_dtype(value, dtype) for value in values]
    shape = layer.get("shape", sizes)
    if sizes and shape != sizes:
        raise Mismatch(f"its `value` has the shape {sizes}, and not its `shape`")
    axes, dims = _axes(layer, shape)
    if not axes and dtype != "int64":
        return number(values[0])
    shown = unless(dtype, FLOAT)
    if len(sizes) < 2:
        text = call("constant", values if sizes else values[0], shape=dims, dtype=shown)
    else:  # our lists have one axis
        flat = call("constant", values, dtype=shown)
        text = call("split_dims", flat, dims=dims[-len(sizes) :])
        text = call("expand", text, dim="batch") if BATCH in axes else text
    y = Value(text, dtype=dtype).with_axes(axes)
    feature = layer.get("feature_dim", None)
    return y.but(marked=find_axis(y, feature)) if feature else y


def _flattened(value: Any) -> tuple[list[int], list[Any]]:
    """The shape of nested lists, and their numbers."""
    sizes, level = [], [value]
    while any(isinstance(item, list) for item in level):
        if len({isinstance(item, list) and len(item) for item in level}) > 1:
            raise Unsupported("the rows of its `value` differ in length")
        sizes.append(len(level[0]))
        level = [item for row in level for item in row]
    return sizes, level


def _axes(layer: Layer, shape: list[Any]) -> tuple[list[Axis], list[str]]:
    """The axes of a `shape`, and how the spec names each."""
    makers = layer.get("shape_deps", [])
    for name in makers if isinstance(makers, list) else [makers]:
        layer.read(name)
    has_batch = any(is_dim(size, "batch") for size in shape)
    has_rows = any(is_dim(size, "dynamic") for size in shape)
    axes = [BATCH] * ((layer.flag("with_batch_dim") or has_rows) and not has_batch)
    dims = [axis.name for axis in axes]
    for size in shape:
        owner = Value("")
        if is_dim(size, "dynamic"):
            owner, axis = sequence_of(layer, size)
        else:
            axis = BATCH if is_dim(size, "batch") else layer.new_axis(size, axes)
        axes.append(axis)
        dims.append(owner.dim(axis))
    return axes, dims
