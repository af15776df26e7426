"""Layers that add, remove, join or reorder axes."""

from __future__ import annotations

import math
import re
from typing import Any

from codegen.returnn.importer.problems import Mismatch, Unsupported
from codegen.returnn.importer.reading.dim_tags import is_dim
from codegen.returnn.importer.translating.axes import INTEGER, find_axes, find_axis
from codegen.returnn.importer.translating.dim_labels import with_other_dims
from codegen.returnn.importer.translating.dim_names import HEADS, stem_of
from codegen.returnn.importer.translating.layer import Layer, translates
from codegen.returnn.importer.translating.pairing import (
    arrange,
    expand,
    in_place,
    insert,
    moved,
    squeeze,
)
from codegen.returnn.importer.translating.tensors import (
    BATCH,
    NO_FEATURE,
    Axis,
    Value,
    call,
)

FIRST_VERSION_THAT_KEEPS_ORDER = 6
_OF_ATTENTION = re.compile("att|key|value|query|head")


def merged(x: Value, axes: list[Axis]) -> tuple[Value, Axis]:
    """`x` with the product of these axes in the place of the earliest, and that axis."""
    if any(axis.is_dynamic for axis in axes[1:]):
        raise Mismatch("only the first of the merged axes may have a dynamic length")
    size = math.prod(axis.static_size for axis in axes[1:])
    if axes[0].is_dynamic:
        name = " * ".join(axis.factor for axis in axes)
        axis = Axis(name, None, axes[0].root, axes[0].tag)
    else:
        axis = Axis(" * ".join(a.factor for a in axes), size * axes[0].static_size)
    y = x.apply("merge_dims", axes=x.select_all(axes))
    place = min(map(x.axes.index, axes))
    others = [other for other in x.axes if other not in axes]
    y = y.but(time=axis) if x.time in axes and axis.is_dynamic else y
    return y.with_axes((*others[:place], axis, *others[place:])), axis


@translates("merge_dims", "combine_dims")
def merge_dims(layer: Layer) -> Value:
    x = layer.input()
    axes = find_axes(x, layer.get("axes"))
    is_usual = layer.version >= FIRST_VERSION_THAT_KEEPS_ORDER
    if not layer.flag("keep_order", is_usual or layer.class_name == "combine_dims"):
        axes.sort(key=x.axes.index)
    if len(axes) < 2:
        return x
    y, axis = merged(x, axes)
    if x.optional_feature not in axes or not y.static_axes:
        return y.but(marked=x.optional_feature)
    kept = [a for a in x.axes if a == x.feature or a not in axes]
    return arrange(y, [axis if a == x.feature else a for a in kept]).but(marked=axis)


@translates("split_dims")
def split_dims(layer: Layer) -> Value:
    x, given, sizes = layer.input(), layer.get("axis"), layer.get("dims")
    sizes = [-1 if is_dim(size) else size for size in sizes]
    axis = find_axis(x.batch_major() if isinstance(given, int) else x, given)
    x = x.batch_major() if isinstance(given, int) else x
    known = math.prod(size for size in sizes if size != -1)
    if axis == BATCH or (axis.is_dynamic and sizes[0] != -1):
        raise Unsupported("only a static axis, or a sequence into chunks, can be split")
    if layer.get("pad_to_multiples", False) and axis.size and axis.size % known:
        wider = axis.resized(-axis.size % known)
        amounts = [0, -axis.size % known]
        x = x.apply("pad", axis=x.select(axis), padding=amounts).swap(axis, wider)
        axis = wider
    if known > 1:
        layer.warn_of_padding(axis)
    parts: list[Axis] = []
    for index, size in enumerate(sizes):
        if size == -1 and axis.is_dynamic:
            parts.append(axis.resized(known - 1, over=known))
            continue
        size = axis.static_size // known if size == -1 else size
        if size == axis.size and axis not in parts:
            parts.append(axis)
        else:
            stem = _part_stem(layer, size, index, len(sizes))
            parts.append(layer.new_axis(size, (*x.axes, *parts), stem))
    if axis.size and math.prod(part.static_size for part in parts) != axis.size:
        raise Mismatch(f"the sizes {sizes} do not make up {axis.size}")
    if len(parts) == 1:
        return x
    if parts[0] == axis == x.axes[-1] and len(parts) == 2:
        feature = x.optional_feature
        return expand(x, parts[1]).but(marked=parts[1] if axis == feature else feature)
    dims = [-1 if part.is_dynamic else part.name for part in parts]
    y = in_place(x, axis).apply("split_dims", axis=x.unless_feature(axis), dims=dims)
    y = y.swap(axis, *parts)
    return y if axis == x.optional_feature else y.but(marked=x.optional_feature)


def _part_stem(layer: Layer, size: int, index: int, count: int) -> str:
    if count == 2 and _OF_ATTENTION.search(layer.site.name):
        return (HEADS, "head")[index]
    if index == count - 1 and size == 1:
        return "channel"
    return stem_of(layer.site.name) + ("_parts" if index < count - 1 else "")


@translates("expand_dims")
def expand_dims(layer: Layer) -> Value:
    x, given = layer.input(), layer.get("axis")
    size = layer.get("dim", 1)
    axis = layer.new_axis(size, x.axes, "one" if size == 1 else "")
    feature = x.optional_feature
    if isinstance(given, int):
        x = x.batch_major()
        place = given if given >= 0 else len(x.axes) + 1 + given
        is_last = place == len(x.axes)
        return insert(x, place, axis).but(marked=None if is_last else feature)
    if given.lower() in ("f", "feature"):
        place = x.axes.index(feature) + 1 if feature else len(x.axes)
        return insert(x, place, axis).but(marked=axis)
    if given.lower() not in ("spatial", "time", "t"):
        raise Unsupported(f"`{given}` is no place for a new axis")
    y = insert(x, len(x.axes) - bool(feature), axis)
    return y.but(time=x.time or axis, marked=feature)


@translates("squeeze")
def squeeze_layer(layer: Layer) -> Value:
    layer.pass_over("allow_no_op", because="it only allows that no axis is meant")
    x, given = with_batch_at(layer, layer.input()), layer.get("axis")
    ones = [axis for axis in x.axes if axis.size == 1]
    for axis in ones if given == "auto" else find_axes(x, given):
        if axis.is_dynamic:  # RETURNN fails unless each length is 1
            x = x.apply("gather", position=0, axis=x.unless_sequence(axis)).swap(axis)
        elif axis.size == 1:
            x = squeeze(x, axis)
        else:
            raise Mismatch(f"the axis `{given}` of {x.shape} does not have the size 1")
    return x


def with_batch_at(layer: Layer, x: Value) -> Value:
    """`x` as `enforce_batch_dim_axis` wants it."""
    place = layer.get("enforce_batch_dim_axis", None)
    if place is None or BATCH not in x.axes:
        return x
    others = [axis for axis in x.axes if axis != BATCH]
    return x.but(axes=(*others[:place], BATCH, *others[place:]))


@translates("swap_axes")
def swap_axes(layer: Layer) -> Value:
    x = layer.input()
    a, b = find_axis(x, layer.get("axis1")), find_axis(x, layer.get("axis2"))
    return arrange(x, [{a: b, b: a}.get(axis, axis) for axis in x.axes])


@translates("transpose")
def transpose(layer: Layer) -> Value:
    return permuted(layer.input(), layer.get("perm"))


def permuted(x: Value, given: Any) -> Value:
    pairs = given.items() if isinstance(given, dict) else enumerate(given)
    new = {find_axis(x, _maybe_int(place)): find_axis(x, axis) for place, axis in pairs}
    if len(set(new.values())) < len(new):
        raise Mismatch("its `perm` names an axis twice")
    rest = (axis for axis in x.axes if axis not in new.values())
    return moved(x, [new.get(axis) or next(rest) for axis in x.axes])


def _maybe_int(key: Any) -> Any:
    """JSON's keys are texts."""
    return int(key) if isinstance(key, str) and INTEGER.fullmatch(key) else key


@translates("reinterpret_data")
def reinterpret_data(layer: Layer) -> Value:
    layer.pass_over("batch_dim_base", because="there is one batch here")
    x = layer.input()
    if layer.get("enforce_batch_major", False):
        x = x.batch_major()
    # A step has no time axis; RETURNN's has one where it moves the layer out of the loop.
    if layer.get("enforce_time_major", False) and (x.time or not layer.in_loop):
        x = moved(x, sorted(x.axes, key=lambda axis: axis != x.time_axis))
    roles = {"t": "time", "f": "marked"}
    if switched := layer.get("switch_axes", None):
        if sorted(role[0].lower() for role in switched) != ["f", "t"]:
            raise Unsupported("only the time and the feature axis can be switched")
        x = x.but(time=x.feature, marked=x.time_axis)
    for role, given in sorted(layer.get("set_axes", {}).items()):
        absent = NO_FEATURE if role[:1].lower() == "f" else None
        axis = absent if given is None else find_axis(x, given)
        if role[:1].lower() in roles:
            x = x.but(**{roles[role[0].lower()]: axis})
        elif axis != BATCH:
            raise Unsupported("no other axis can become the batch")
    if name := layer.get("size_base", None):
        base = layer.read(name)
        for old, new in zip(x.dynamic_axes, base.dynamic_axes, strict=False):
            x = layer.pairing.rename(x, old, new, base)
    return _with_labels(layer, with_other_dims(layer, x, layer.get("set_dim_tags", {})))


def _with_labels(layer: Layer, x: Value) -> Value:
    is_sparse, size = layer.get("set_sparse", None), layer.get("set_sparse_dim", None)
    if is_sparse is False and x.sparse:
        return x.apply("cast", dtype=x.dtype).but(sparse=None)
    size = size or (x.sparse and x.sparse.size)
    if more := layer.get("increase_sparse_dim", 0):
        if not size:
            raise Mismatch(f"its input {x.shape} holds no labels")
        size += more
    if not size or (x.sparse and x.sparse.size == size):
        return x
    labels = layer.new_axis(size, ())
    if x.sparse and x.sparse.static_size > size:
        x = _without_skipped(layer, x)
    return x.apply("cast", sparse=labels.name).but(dtype="int32", sparse=labels)


def _without_skipped(layer: Layer, x: Value) -> Value:
    """A transducer's blank is no label of the fewer ones, but its readers skip it."""
    site, loop = layer.site, layer.site.scope.loop
    if not (loop and loop.owner and layer.walk.knowledge.is_unguided(loop.owner)):
        return x
    found = site.scope.readers.get(site.name, {}).items()
    readers = [x for name, x in found if not name.endswith(":input")]  # those are ours
    masks = [r.get("class") == "masked_computation" and r.get("mask") for r in readers]
    if not masks or not all(mask and mask == masks[0] for mask in masks):
        return x
    return x.then(call("where", layer.read(masks[0]), x, 0))


@translates("concat")
def concat(layer: Layer) -> Value:
    layer.pass_over("allow_broadcast", because="it only allows a shape")
    parts = [(layer.read(name), axis) for name, axis in layer.get("from")]
    axes = [find_axis(x, axis) for x, axis in parts]
    return layer.pairing.concat([x for x, _ in parts], axes)


@translates("stack")
def stack(layer: Layer) -> Value:
    sources, axes = layer.pairing.align(layer.sources())
    if not sources:
        raise Unsupported("it has no input")
    if all(len(source.axes) < len(axes) for source in sources):
        raise Unsupported("none of its sources has all axes of the others")
    one, x = layer.new_axis(1, axes, "one"), max(sources, key=lambda x: len(x.axes))
    y = layer.pairing.concat(
        [expand(part, one) for part in sources], [one] * len(sources)
    )
    (new,) = (axis for axis in y.axes if axis not in axes)
    spatial = [axes.index(axis) + 1 for axis in axes if axis != x.optional_feature]
    place = layer.get("axis", max(spatial, default=0))
    place = place if place >= 0 else len(axes) + 1 + place
    y = arrange(y, (*axes[:place], new, *axes[place:]))
    # A last axis becomes the features, unless those were declared to be elsewhere.
    is_feature = place == len(axes) and x.marked not in axes[:-1]
    return y.but(marked=None if is_feature else x.optional_feature)


@translates("split")
def split(layer: Layer) -> Value:
    x, index = layer.input(), layer.site.definition.get("#part")
    axis = find_axis(x, layer.get("axis", "F"))
    count, sizes = layer.get("num_splits", None), layer.get("size_splits", None)
    if named := layer.get("out_dims", None):
        count, sizes = None, named
    if index is None:
        return x
    place = _maybe_int(index)
    if not isinstance(place, int) or not 0 <= place < (count or len(sizes or ())):
        raise Unsupported(f"it has no part `{index}`")
    if count:
        y = x.apply("split", axis=x.unless_feature(axis), parts=count, index=place)
        return y.swap(axis, Axis(f"{axis.factor} / {count}", axis.static_size // count))
    start, size = sum(sizes[:place]), sizes[place]
    y = x.apply("slice", axis=x.select(axis), start=start or None, stop=start + size)
    return with_declared(layer, y, axis, size)


def with_declared(layer: Layer, y: Value, old: Axis, size: int) -> Value:
    """`y`, whose axis `old` has got another size, with a declared dim in its place."""
    new = layer.new_axis(size, [axis for axis in y.axes if axis != old])
    return y.then(call("copy_dim", y, axis=old.root, to=new.name)).swap(old, new)


@translates("tile")
def tile(layer: Layer) -> Value:
    x = layer.input()
    wanted: dict[Axis, int] = {}
    for description, times in layer.get("multiples").items():
        axis = find_axis(x, description)
        wanted[axis] = wanted.get(axis, 1) * times
    for axis, times in wanted.items():
        if times > 1:
            copies = layer.new_axis(times, x.axes, "copies")
            y, new = merged(expand(x, copies), [copies, axis])
            x = arrange(y, x.swap(axis, new).axes).but(marked=x.swap(axis, new).marked)
    return x
