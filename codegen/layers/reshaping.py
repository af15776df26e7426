"""Layers that add, remove, merge, split or rename dims, and move no value."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any

from codegen.diagnostics import Mistake, quoted_list
from codegen.dims import UNKNOWN, Dim, TensorType, as_dim
from codegen.layers.declaration import Option, layer
from codegen.layers.facts import MadeDim
from codegen.layers.kinds import AXES, AXIS, NEW_DIM, ListOf, NewDim
from codegen.layers.reductions import INNER_AXIS, inner_axis
from codegen.layers.rule import Rule
from codegen.layers.sequence import SEQUENCE_AXIS
from codegen.layers.traits import AxisUse

REST = -1


class Part(NewDim):
    description = "a dim, a size, or -1 for the rest"

    def convert(self, value: Any) -> Dim | int:
        return REST if value == REST else super().convert(value)


def name_dims(rule: Rule, option: str, sizes: Sequence[Dim | int]) -> tuple[Dim, ...]:
    """Settles a list of new dims. Those without a name get one from their place."""
    roles = ["outer", *["middle"] * (len(sizes) - 2), "inner"]
    if len(sizes) < 2:
        roles = ["feature"] * len(sizes)
    dims = [as_dim(size) for size in sizes]
    if sum(not dim.path for dim in dims[1:-1]) > 1:
        raise Mistake(
            f"only one of the dims in the middle of `{option}` can go without a name",
            hint="declare the others under `dims`",
            option=option,
        )
    rule.options[option] = named = tuple(
        dim if dim.path else rule.make(role, dim, chosen=True)
        for role, dim in zip(roles, dims, strict=True)
    )
    return named


def with_owner(rule: Rule, x: TensorType) -> TensorType:
    """`x` with the batch dim, if it has a dynamic dim."""
    return rule.with_batch(x) if x.dynamic_dims else x


@layer("expand", {"dim": Option(NEW_DIM, "The new dim: static, dynamic or `batch`.")})
def expand(rule: Rule) -> TensorType:
    """`x`, repeated along a new last dim."""
    x, dim = rule.inputs[0], rule.new_dim("dim", "expanded", static=False)
    if dim in x.dims and dim is not UNKNOWN:
        raise Mistake(
            f"the input {x} has the dim `{dim}` already",
            hint="`copy_dim` gives one of the two another identity",
            option="dim",
        )
    if dim.kind == "batch" and x.batch:
        raise Mistake(f"the input {x} has a batch dim already", option="dim")
    return with_owner(rule, x.with_dims((*x.dims, dim)))


@layer(
    "squeeze",
    {"axis": Option(AXIS, "The axis. Default: the only dim of size 1.", None)},
    axes=AxisUse(takes_any_rank=True),
)
def squeeze(rule: Rule) -> TensorType:
    """`x` without a dim of size 1."""
    x = rule.inputs[0]
    if rule.options["axis"] is None:
        ones = [dim for dim in x.dims if dim.size == 1]
        if len(ones) != 1:
            raise Mistake(
                f"the input {x} has {'several dims' if ones else 'no dim'} of size 1",
                hint=f"set `axis` to one of {quoted_list(ones)}" if ones else None,
            )
        rule.options["axis"] = ones[0]
    axis = rule.feature_axis(x)
    if axis.size != 1:
        raise Mistake(
            f"only a dim of size 1 can be squeezed, and `{axis.describe()}` is none",
            hint="`gather` picks one element, and `reduce_sum` combines them",
            option="axis",
        )
    return x.replace(axis)


@layer(
    "transpose",
    {"axes": Option(AXES, "The dims to reorder, in their new order.")},
    axes=AxisUse(takes_any_rank=True),
)
def transpose(rule: Rule) -> TensorType:
    """`x` with `axes` in this order, at the places that they had. Other dims stay.

    Axes are chosen by dim, so the order matters only for which is the feature dim, and
    for the layout of an output.
    """
    x = rule.inputs[0]
    axes = rule.axes(x)
    moved = iter(axes)
    return x.with_dims(tuple(next(moved) if dim in axes else dim for dim in x.dims))


@layer(
    "merge_dims",
    {"axes": Option(AXES, "The dims to merge, the outermost first.")},
    axes=AxisUse(takes_any_rank=True),
)
def merge_dims(rule: Rule) -> TensorType:
    """`x` with the product of `axes` in the place of the earliest of them.

    Element `(i, j)` of `[A, B]` goes to `i * size(B) + j`. The first may be dynamic.
    """
    x = rule.inputs[0]
    axes = rule.axes(x)
    if len(axes) < 2:
        raise Mistake("`axes` needs at least two dims to merge", option="axes")
    for dim in axes[1:]:
        if dim.is_dynamic:
            raise Mistake(
                f"`{dim}` is dynamic, so its padding would end up between real frames",
                hint="only the first of `axes` may be dynamic",
                option="axes",
            )
    product = reduce(operator.mul, axes)
    if axes[0].is_dynamic:
        merged = rule.derive(axes[0], product)
    else:
        merged = rule.make("merged", product)
    place = min(map(x.dims.index, axes))
    others = [dim for dim in x.dims if dim not in axes]
    return x.with_dims((*others[:place], merged, *others[place:]))


@layer(
    "split_dims",
    {
        "axis": INNER_AXIS,
        "dims": Option(
            ListOf(Part()), "The parts, the outermost first. One may be -1: the rest."
        ),
    },
)
def split_dims(rule: Rule) -> TensorType:
    """`x` with `dims` in the place of `axis`: the inverse of `merge_dims`.

    A dynamic axis is cut into chunks, as in `dims: [-1, 4]`. That gives
    `ceil(length / 4)` chunks, and zeros fill up the last one.
    """
    x = rule.inputs[0]
    axis, parts = inner_axis(rule, x), rule.options["dims"]
    if len(parts) < 2 or parts.count(REST) > 1:
        message = "`dims` needs at least two parts, of which at most one is -1"
        raise Mistake(message, option="dims")
    fixed = [as_dim(part) for part in parts[axis.is_dynamic :] if part != REST]
    for dim in fixed:
        if not dim.is_static:
            raise Mistake(
                f"`{dim}` cannot be this part of `{axis.describe()}`: it is not static",
                option="dims",
            )
    product = reduce(operator.mul, fixed, as_dim(1))
    if axis.is_dynamic:
        parts = (_chunks(rule, axis, product), *parts[1:])
    elif REST in parts:
        parts = [axis / product if part == REST else part for part in parts]
    elif product.size != axis.size:
        raise Mistake(
            f"the parts multiply to {product.size}, but the axis is `{axis.describe()}`",
            hint="-1 stands for the part that is left",
            option="dims",
        )
    dims = name_dims(rule, "dims", parts)
    rule.hashed["dims"] = tuple(dim.size or REST for dim in dims)
    return x.replace(axis, *dims)


def _chunks(rule: Rule, axis: Dim, chunk: Dim) -> Dim:
    first, size = rule.options["dims"][0], chunk.static_size
    count = (axis + (size - 1)) // size
    if isinstance(first, Dim) and first.is_dynamic and _is_multiple(axis, first, chunk):
        return first
    if first not in (REST, count):
        raise Mistake(
            f"`{axis}` is dynamic, so its first part must be the number of chunks",
            hint="write -1 for it, as in `dims: [-1, 4]`",
            option="dims",
        )
    return rule.derive(axis, count)


def _is_multiple(axis: Dim, part: Dim, factor: Dim) -> bool:
    return axis in (part * factor, part * factor.static_size)


@layer(
    "copy_dim",
    {
        "axis": SEQUENCE_AXIS,
        "to": Option(
            NEW_DIM,
            "A dim of the same size or lengths to use. Default: a new copy.",
            None,
        ),
    },
    axes=AxisUse(takes_any_rank=True),
)
def copy_dim(rule: Rule) -> TensorType:
    """`x` with another dim, of the same size or lengths, in the place of `axis`.

    A copy pairs only with itself, so that a tensor can have both, as attention weights
    do. If the layer `keys` copies `time`, then `axis: keys.time` selects the copy.
    """
    x = rule.inputs[0]
    axis = rule.sequence_axis(x) if x.dynamic_dims else rule.feature_axis(x)
    rule.hashed["to"] = None  # only a name: what it pairs with is hashed there
    if rule.options["to"] is None:
        role = axis.path.rpartition(".")[2]
        copy = axis.named(f"{rule.path}.{role}", rule.position, "", axis)
        copy = UNKNOWN if axis is UNKNOWN else copy.but(tag=f"{rule.key}.{role}")
        rule.made.append(MadeDim(copy, False))
        return x.replace(axis, copy)
    to = rule.new_dim("to", "renamed", static=False)
    if to.size != axis.size or (not to.is_static and to.formula != axis.formula):
        raise Mistake(
            f"`{axis.describe()}` and `{to.describe()}` differ in size or lengths",
            hint="`resize` crops or pads one to the other",
            option="to",
        )
    return x.replace(axis, to)
