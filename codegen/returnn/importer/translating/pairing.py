"""Brings tensors together by RETURNN's rules: equal sizes pair, and size 1 broadcasts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

from codegen.dims.tensor_type import promote
from codegen.returnn.importer.problems import Mismatch
from codegen.returnn.importer.reading.dim_tags import dim_name
from codegen.returnn.importer.translating.dim_names import DimNames
from codegen.returnn.importer.translating.tensors import (
    AND,
    ATOM,
    BATCH,
    COMPARISON,
    INPUT_TAG,
    OR,
    POWER,
    PRODUCT,
    SUM,
    Axis,
    Value,
    call,
)

_BINDINGS = {
    "or": OR,
    "and": AND,
    **dict.fromkeys(["==", "!=", "<", "<=", ">", ">="], COMPARISON),
    **dict.fromkeys(["+", "-"], SUM),
    **dict.fromkeys(["*", "/", "//", "%"], PRODUCT),
    "**": POWER,
}
_PAIRS_INPUTS = (
    "it pairs the frames of two inputs, as older RETURNNs do; a newer one joins each "
    "frame with each, unless the inputs share a dim tag"
)


def arrange(x: Value, axes: Sequence[Axis]) -> Value:
    """`x` with its axes in this order."""
    if len(set(x.axes)) < len(x.axes):
        raise Mismatch(f"{x.shape} would have one axis twice")
    old_kinds, new_kinds = (
        [axis.is_static for axis in order if axis != BATCH] for order in (x.axes, axes)
    )
    is_reshuffled = x.is_reshuffled or old_kinds != new_kinds
    wanted = x.but(axes=tuple(axes), is_reshuffled=is_reshuffled)
    changed = [
        new
        for old, new in zip(
            x.dynamic_axes + x.static_axes,
            wanted.dynamic_axes + wanted.static_axes,
            strict=True,
        )
        if old != new
    ]
    return wanted.apply("transpose", axes=x.select_all(changed)) if changed else wanted


def in_place(x: Value, axis: Axis) -> Value:
    """`x` ready for a class that puts static dims where `axis` is."""
    if not (x.is_reshuffled and axis.is_dynamic and x.static_axes):
        return x
    order = x.select_all(other for other in x.axes if other != BATCH)
    return x.apply("transpose", axes=order).but(is_reshuffled=False)


def moved(x: Value, axes: Sequence[Axis]) -> Value:
    """Like `arrange`, but the feature axis stays the same one."""
    return arrange(x.but(marked=x.optional_feature), axes)


def insert(x: Value, place: int, axis: Axis) -> Value:
    """`x`, repeated along a new static axis at this position."""
    wide = expand(x, axis).but(time=x.time)
    return arrange(wide, (*x.axes[:place], axis, *x.axes[place:]))


def feature_last(x: Value) -> Value:
    """`x` with RETURNN's feature axis where our classes look for it."""
    if x.sparse or x.static_axes[-1:] == [x.feature]:
        return x
    return arrange(x, sorted(x.axes, key=lambda axis: axis == x.feature))


def expand(x: Value, axis: Axis, dim: str | None = None) -> Value:
    x = x.apply("expand", dim=dim or axis.name)
    needs_batch = not axis.is_static and BATCH not in (*x.axes, axis)
    return x.with_axes((*[BATCH] * needs_batch, *x.axes, axis))


def squeeze(x: Value, axis: Axis) -> Value:
    is_only_one = [other for other in x.axes if other.size == 1] == [axis]
    return x.apply("squeeze", axis=None if is_only_one else x.select(axis)).swap(axis)


def partners(
    axes: Sequence[Axis], onto: Sequence[Axis], any_time: bool = False
) -> dict[Axis, Axis]:
    """The partner in `onto` of each axis that has one. Later axes pair first."""
    tests: list[Callable[[Axis, Axis], bool]] = [
        lambda a, b: bool(a.label) and a.label == b.label,
        lambda a, b: a == b,
        lambda a, b: a.size == b.size and a.root == b.root,
        lambda a, b: a.is_static and a.size == b.size,
        lambda a, b: any_time and a.is_dynamic and b.is_dynamic,
    ]
    found: dict[Axis, Axis] = {}
    for fits in tests:
        for axis in reversed(axes):
            free = [b for b in onto if b not in found.values() and fits(axis, b)]
            if free and axis not in found:
                found[axis] = free[-1]
    return found


class Pairing:
    """The operations on several tensors. It tells `dims` which axes meet."""

    def __init__(self, dims: DimNames, warn: Callable[[str], None]) -> None:
        self._dims = dims
        self._warn = warn

    def rename(self, x: Value, old: Axis, new: Axis, owner: Value) -> Value:
        """`x` with the axis `new` of `owner` in the place of `old`."""
        if old == new:
            return x
        if old.size != new.size:
            raise Mismatch(f"the axes of {x.shape} and {owner.shape} do not match")
        self._dims.meet(old, new)
        function = "copy_dim" if old.is_static else "resize"
        is_default = x.dynamic_axes == [old] or x.axes == (BATCH, old)
        axis = None if is_default else x.select(old)
        return x.apply(function, axis=axis, to=owner.dim(new)).swap(old, new)

    def align(
        self, values: Sequence[Value], any_time: bool = False, own: Sequence[Axis] = ()
    ) -> tuple[list[Value], list[Axis]]:
        """The values with shared dims, and all of those in the order of the result.

        Args:
            any_time: Whether dynamic axes pair even if they are unrelated.
            own: For each value, an axis that takes no part.
        """
        shared = [
            [axis for axis in x.axes if not own or axis != own[index]]
            for index, x in enumerate(values)
        ]
        order = sorted(range(len(values)), key=lambda index: -len(shared[index]))
        common: list[Axis] = []
        owners: dict[Axis, Value] = {}
        for index in order:
            _widen(common, shared[index], any_time)
            owners = dict.fromkeys(shared[index], values[index]) | owners
        aligned = []
        for x, axes in zip(values, shared, strict=True):
            found = partners(axes, common, any_time)
            for axis in axes:
                if axis in found:
                    _check_labels(axis, found[axis])
                    x = self.rename(x, axis, found[axis], owners[found[axis]])
                else:
                    x = squeeze(x, axis)
            aligned.append(x)
        return aligned, common

    def elementwise(
        self, values: Sequence[Value], text: Callable[..., str], binding: int = ATOM
    ) -> Value:
        """The result of `text`, which gets the values once they broadcast."""
        operands, common = self.align(values)
        widest = self._complete(operands, common)
        result = widest.then(text(*operands), binding).but(
            dtype=promote(x.dtype for x in values),
            time=next((x.time for x in (widest, *operands) if x.time), None),
        )
        return arrange(result.floats() if result.is_float else result, common)

    def function(self, name: str, *values: Value) -> Value:
        return self.elementwise(values, lambda *operands: call(name, *operands))

    def operator(self, left: Value, sign: str, right: Value) -> Value:
        binding = _BINDINGS[sign]
        before = binding + (binding in (POWER, COMPARISON))
        result = self.elementwise(
            [left, right],
            lambda a, b: f"{a.operand(before)} {sign} {b.operand(binding + 1)}",
            binding,
        )
        if binding <= COMPARISON:
            return result.but(dtype="bool", sparse=None)
        return result.floats() if sign == "/" else result.but(sparse=None)

    def concat(self, values: Sequence[Value], axes: Sequence[Axis] = ()) -> Value:
        """The values joined along these axes, or their features."""
        if len(values) == 1:
            return values[0]
        axes = axes or [x.feature for x in values]
        parts, common = self.align(values, any_time=True, own=axes)
        if _joins_two_inputs(values, axes, common):
            self._warn(_PAIRS_INPUTS)
        widest = self._complete(parts, common)
        place = next(index for index, x in enumerate(parts) if x is widest)
        pairs = list(zip(parts, axes, strict=True))
        chosen = [x.select(a) for x, a in pairs]
        are_features = all(x.unless_feature(a) is None for x, a in pairs)
        text = call("concat", *parts, axis=None if are_features else chosen)
        joined = widest.then(text).swap(axes[place], _sum_of(axes))
        # Axes that it has gained stand before a last one.
        last = [_sum_of(axes)] * (values[place].axes[-1] == axes[place])
        return arrange(joined, [a for a in joined.axes if a not in last] + last)

    def _complete(self, operands: list[Value], common: list[Axis]) -> Value:
        """Expands the widest operand to all axes, since no outer product is implied."""
        place = max(range(len(operands)), key=lambda index: len(operands[index].axes))
        for axis in common:
            if axis not in operands[place].axes:
                owner = next(x for x in operands if axis in x.axes)
                operands[place] = expand(operands[place], axis, owner.dim(axis))
        return operands[place]


def _check_labels(one: Axis, other: Axis) -> None:
    if one != other and one.label and other.label and one.label != other.label:
        raise Mismatch(
            f"the dims `{dim_name(one.label)}` and `{dim_name(other.label)}` meet, which "
            "RETURNN pairs or not by its version"
        )


def _joins_two_inputs(
    values: Sequence[Value], own: Sequence[Axis], common: list[Axis]
) -> bool:
    """Whether the time axes of different inputs became one."""
    axes = [a for x in values for a in x.dynamic_axes if a not in own]
    inputs = {axis.label or axis.tag for axis in axes if INPUT_TAG in axis.tag}
    return len(inputs) > sum(axis.is_dynamic for axis in common)


def _widen(common: list[Axis], axes: Sequence[Axis], any_time: bool) -> None:
    """Gives `common` the axes that it lacks, and declared dims for computed ones."""
    if not common:
        common += axes
        return
    found = partners(axes, common, any_time)
    for axis in axes:
        ones = [a for a in common if a.size == 1 and a not in found.values()]
        if axis in found:
            if axis.is_static and axis.is_declared and not found[axis].is_declared:
                common[common.index(found[axis])] = axis
        elif axis == BATCH:
            common.insert(0, axis)
        elif axis.size != 1 and ones:
            common[common.index(ones[-1] if axis.is_static else ones[0])] = axis
        elif axis.is_dynamic:
            places = [i + 1 for i, other in enumerate(common) if not other.is_static]
            common.insert(max(places, default=0), axis)
        elif axis.size != 1:
            last = next((other for other in common[::-1] if other.is_static), None)
            is_meant = last and last.label and axis.label  # as an outer product
            if (
                last
                and last not in found.values()
                and axis == axes[-1]
                and not is_meant
            ):
                raise Mismatch(f"the sizes {last.size} and {axis.size} do not match")
            common.append(axis)


def _sum_of(axes: Sequence[Axis]) -> Axis:
    counts = Counter(axes)
    terms = (
        axis.name if counts[axis] == 1 else f"{counts[axis]} * {axis.factor}"
        for axis in counts
    )
    dynamic = [axis for axis in axes if axis.is_dynamic]
    if dynamic:
        return Axis(" + ".join(terms), None, dynamic[0].root, dynamic[0].tag)
    return Axis(" + ".join(terms), sum(axis.static_size for axis in axes))
