"""Gives the axes of a layer's result the `Dim` objects that its options name."""

from __future__ import annotations

from typing import Any

from codegen.returnn.importer.draft import reference
from codegen.returnn.importer.problems import Mismatch, Unsupported
from codegen.returnn.importer.reading.dim_tags import dim_name, dim_size, is_dim
from codegen.returnn.importer.translating.axes import find_axis
from codegen.returnn.importer.translating.common_options import OUT_DIM_IS_AN_AXIS
from codegen.returnn.importer.translating.layer import Layer
from codegen.returnn.importer.translating.tensors import BATCH, Axis, Value, made_axis

_OF_THE_RESULT = "out_dim out_spatial_dim out_spatial_dims out_dims dims".split()


def with_named_dims(layer: Layer, x: Value) -> Value:
    for option in _OF_THE_RESULT:
        given = layer.options.given.get(option)
        labels: list[Any] = given if isinstance(given, list) else [given]
        if not labels or not all(map(is_dim, labels)):
            continue
        layer.options.raw(option)
        if layer.class_name == "split":  # its dims are those of its parts
            continue
        for index, label in enumerate(labels):
            x = _named(layer, x, option, label, labels[index:])
    return x


def _named(layer: Layer, x: Value, option: str, label: str, left: list[str]) -> Value:
    size = dim_size(label)
    if option == "out_dim" and x.sparse and x.sparse.size == size:
        return x
    axis = next((axis for axis in x.axes if axis.label == label), None)
    if axis is None:
        alike = [a for a in x.axes if a.size == size and a != BATCH]
        unnamed = [a for a in alike if not a.label]
        found = [a for a in unnamed if a not in layer.read_axes] or unnamed or alike
        if option == "out_dim" and x.optional_feature in found:
            axis = x.feature
        elif len(found) == sum(dim_size(other) == size for other in left):
            axis = found[0]
        else:
            raise Mismatch(f"cannot tell which axis of {x.shape} is its `{option}`")
    if option == "out_dim" and layer.class_name in OUT_DIM_IS_AN_AXIS:
        if axis != x.optional_feature:
            raise Unsupported("its `out_dim` must be the feature axis")
    if size is None:
        return x.swap(axis, axis.labelled(label))
    new = layer.new_axis(size, ())
    return layer.pairing.rename(x, axis, new, x).swap(new, new)


def sequence_of(layer: Layer, label: str) -> tuple[Value, Axis]:
    """A tensor that has this dynamic dim, and its axis there."""
    if label not in layer.walk.sequences:
        raise Unsupported(f"no input or earlier layer has the dim `{dim_name(label)}`")
    owner = layer.walk.sequences[label]
    return owner, find_axis(owner, label)


def with_other_dims(layer: Layer, x: Value, given: Any) -> Value:
    """Follows `set_dim_tags`, whose new dims pair with the old ones no more."""
    pairs = given.items() if isinstance(given, dict) else given
    for old, label in [(find_axis(x, old), label) for old, label in pairs]:
        size = dim_size(label)
        if not is_dim(label) or size != old.size or old == BATCH:
            raise Mismatch(f"its `set_dim_tags` does not fit {x.shape}")
        if size:
            new = layer.new_axis(size, ())
            x = x.apply("copy_dim", axis=x.select(old), to=new.name).swap(old, new)
        elif label in layer.walk.sequences:
            owner, new = sequence_of(layer, label)
            x = layer.pairing.rename(x, old, new, owner).swap(new, new)
        elif x.dynamic_axes == [old]:
            new = made_axis(reference(layer.site.spec_path)).labelled(label)
            x = x.apply("copy_dim").swap(old, new)
        else:
            raise Unsupported("only a tensor with one sequence axis can get a new one")
    return x
