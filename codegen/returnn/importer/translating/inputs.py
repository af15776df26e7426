"""`extern_data` as the inputs of a spec."""

from __future__ import annotations

import keyword
from collections.abc import Callable, Mapping
from typing import Any

from codegen.dims.tensor_type import FLOAT
from codegen.returnn.importer.draft import reference
from codegen.returnn.importer.names import valid_name
from codegen.returnn.importer.problems import Unsupported
from codegen.returnn.importer.reading.option_forms import COUNT, MOST_AXES, SIZE
from codegen.returnn.importer.reading.options import Options
from codegen.returnn.importer.translating.axes import find_axis
from codegen.returnn.importer.translating.dim_names import DimNames
from codegen.returnn.importer.translating.tensors import (
    BATCH,
    INPUT_TAG,
    NO_FEATURE,
    Axis,
    Value,
)

_RESERVED = {"training", "beam_size", "options", "state", "self", "tf", "_"}
_DTYPES = {
    **dict.fromkeys(["float16", "bfloat16", "float32", "float64"], FLOAT),
    **dict.fromkeys(["int8", "uint8", "int16", "uint16", "int32"], "int32"),
    **dict.fromkeys(["uint32", "int64"], "int64"),
    "bool": "bool",
}


def input_name(key: str) -> str:
    name = valid_name(key)
    is_taken = name in _RESERVED or keyword.iskeyword(name) or name.startswith("__")
    return f"input_{name}" if is_taken else name


def spec_dtype(dtype: Any) -> str:
    if not isinstance(dtype, str) or dtype not in _DTYPES:
        raise Unsupported(f"a spec has no dtype `{dtype}`")
    return _DTYPES[dtype]


def cast_to(x: Value, dtype: Any, warn: Callable[[str], None]) -> Value:
    """`x` in the dtype that stands for this one."""
    ours = spec_dtype(dtype)
    if dtype not in (ours, "float64"):
        warn(f"a spec has no `dtype` {dtype}, so {ours} takes its place")
    if ours == x.dtype:
        return x
    y = x.apply("cast", dtype=ours)
    return y.but(dtype=ours, sparse=None)


def input_value(
    key: str, data: Mapping[str, Any], dims: DimNames, is_main: bool
) -> Value:
    prefix = "" if is_main else f"{input_name(key)}_"
    options = Options(data, "extern_data")
    is_sparse, size = options.flag("sparse"), options.raw("dim")
    if {"dim_tags", "dims", "sparse_dim"} & data.keys():
        raise Unsupported("it is given by `Dim` objects; give `shape` and `dim`")
    if "dim" in data and size is None and (is_sparse or "shape" not in data):
        raise Unsupported("its `dim` is unknown, as if it came from a data set")
    shape, batch = options.raw("shape"), options.raw("batch_dim_axis", 0)
    if shape is None:
        has_time = data.get("time_dim_axis", 1) is not None
        shape = [None] * has_time + [size] * (not is_sparse)
        places = [data.get("feature_dim_axis"), data.get("time_dim_axis")]
        if places[0] == (batch == 0) or places[1] == 2:
            shape.reverse()
    if not isinstance(shape, list) or not all(map(_is_size, [*shape, size])):
        raise Unsupported("its `shape` and `dim` must hold positive whole numbers")
    if len(shape) > MOST_AXES:
        raise Unsupported(f"its `shape` is past the limit of {MOST_AXES} axes")
    axes: list[Axis] = []
    tags = data.get("#dims") or [""] * len(shape)
    for place, length in enumerate(shape, 1):
        is_feature = place == len(shape) and not is_sparse
        stem = "time" if length is None else "feature" if is_feature else "axis"
        name = dims.declare(prefix + stem, length, axes).name
        axis = Axis(name, length, tag=f"{stem}{INPUT_TAG}{key}")
        axes.append(dims.bind(axis, tags[place - 1]))
    if batch is not None:
        axes.insert(COUNT.check("batch_dim_axis", batch), BATCH)
    labels = dims.declare(f"{prefix}vocab", size) if is_sparse and size else None
    labels = labels and dims.bind(labels, data.get("#sparse_dim", ""))
    dtype = spec_dtype(options.get("dtype", "int32" if is_sparse else FLOAT))
    value = Value(reference(input_name(key)), dtype=dtype, sparse=labels)
    value = with_declared_roles(value.with_axes(axes), options)
    options.pass_over("name", "vocab", because="they are for messages and for text")
    options.pass_over("available_for_inference", because="it only forbids a use")
    options.pass_over("same_dim_tags_as", because="axes that meet become one anyway")
    if unread := options.unread():
        raise Unsupported(f"it cannot be imported with {unread}")
    return value


def with_declared_roles(x: Value, declared: Options) -> Value:
    """`x` with the time axis and the feature axis that are declared by their places."""
    for name, role, absent in (
        ("time_dim_axis", "time", None),
        ("feature_dim_axis", "marked", NO_FEATURE),
    ):
        place = declared.get(name, None)
        if name in declared.given:
            x = x.but(**{role: absent if place is None else find_axis(x, place)})
    return x


def input_entry(x: Value) -> dict[str, Any]:
    entry: dict[str, Any] = {"shape": [axis.name for axis in x.axes]}
    if x.sparse:
        entry["sparse"] = x.sparse.name
    elif not x.is_float:
        entry["dtype"] = x.dtype
    return entry


def _is_size(size: Any) -> bool:
    return size is None or SIZE.fits(size)
