"""A tensor as RETURNN sees it, with the expression that computes it in the spec.

RETURNN picks axes by position and kind, so the importer follows its axis order. The
spec's tensor has the same static dims in the same order, and likewise the dynamic ones.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from codegen.dims.tensor_type import FLOAT, as_number, is_float
from codegen.returnn.importer.problems import AcrossTheBatch, Mismatch

# How tightly the outermost operator of an expression binds.
OR, AND, NOT, COMPARISON, SUM, PRODUCT, SIGN, POWER, ATOM = range(9)
_SHIFTED = re.compile(r"(.*) ([+-]) (\d+)")


@dataclass(frozen=True)
class Axis:
    """One axis. Equal axes are equal dims in the spec.

    Attributes:
        name: A declared dim, or arithmetic on declared dims.
        size: None for the batch and for a dynamic axis.
        origin: The dim that it descends from by pooling, striding or padding.
        tag: What RETURNN calls it, which `stag:` looks at.
        label: The `Dim` object that it is, if the network names one.
    """

    name: str
    size: int | None
    origin: str = ""
    tag: str = field(default="", compare=False)
    label: str = field(default="", compare=False)

    def labelled(self, label: str) -> Axis:
        return replace(self, label=label)

    def is_same_dim(self, other: Axis) -> bool:
        """Whether RETURNN takes the two for one, whatever their names here."""
        return (
            self.label == other.label if self.label and other.label else self == other
        )

    @property
    def root(self) -> str:
        return self.origin or self.name

    @property
    def is_static(self) -> bool:
        return self.size is not None

    @property
    def is_dynamic(self) -> bool:
        return self.size is None and self != BATCH

    @property
    def is_declared(self) -> bool:
        return self.name.isidentifier() and not self.origin

    @property
    def static_size(self) -> int:
        if self.size is None:
            raise Mismatch(f"the axis `{self.root}` needs a fixed size here")
        return self.size

    @property
    def factor(self) -> str:
        """The name, ready to stand in a product."""
        return self.name if self.name.isidentifier() else f"({self.name})"

    def resized(self, added: int, times: int = 1, over: int = 1, tag: str = "") -> Axis:
        """The descendant with `(length * times + added) // over` elements."""
        if (added, times, over) == (0, 1, 1):
            return self
        size = None if self.size is None else (self.size * times + added) // over
        name = self.name if times == 1 else f"{times} * {self.factor}"
        shift = _SHIFTED.fullmatch(name)
        # A length stops at zero, so adding does not undo subtracting.
        if shift and self.origin and (shift[2] == "+" or added < 0):
            name, added = shift[1], added + int(shift[2] + shift[3])
        if (name, added, over) == (self.root, 0, 1):
            return Axis(name, size, tag=self.tag)
        if added:
            name = f"{name} {'+' if added > 0 else '-'} {abs(added)}"
        name = name if over == 1 else f"({name}) // {over}"
        return Axis(name, size, self.root, tag or self.tag)


BATCH = Axis("batch", None)
INPUT_TAG = ":var:extern_data:"  # in the tag of an input's dynamic axis
# As `marked`: the tensor has no feature axis, whatever its static axes.
NO_FEATURE = Axis("", None)
# As `dtype`: RETURNN's tensor is complex, and the spec's holds its magnitudes.
COMPLEX = "complex64"
_ONLY_MOVE = ("transpose", "merge_dims", "split_dims", "copy_dim")


class Before(NamedTuple):
    """The function that made a value, which RETURNN undoes for an exact logarithm.

    Attributes:
        text: Its input. Empty if that has no name here.
        is_activation: Whether it is a layer's `activation`, which a loss knows of.
    """

    function: str
    text: str = ""
    is_activation: bool = False


@dataclass(frozen=True)
class Value:
    """An expression of the spec, and its axes in RETURNN's order.

    Attributes:
        sparse: The axis that its elements index.
        marked: The feature axis, if it is not the last static one.
        is_reshuffled: Whether the spec's tensor may have its dynamic dims at other
            places among the static ones.
    """

    text: str
    axes: tuple[Axis, ...] = ()
    time: Axis | None = None
    dtype: str = FLOAT
    sparse: Axis | None = None
    marked: Axis | None = None
    before: Before | None = None
    binding: int = ATOM
    is_reshuffled: bool = False

    def __str__(self) -> str:
        return self.text

    @property
    def is_float(self) -> bool:
        return is_float(self.dtype)

    @property
    def shape(self) -> str:
        """The axes, for messages."""
        names = (a.root if a.size is None else str(a.size) for a in self.axes)
        return re.sub(r"dim_of\(«(.*?)».*?\)", r"\1", f"[{', '.join(names)}]")

    @property
    def static_axes(self) -> list[Axis]:
        return [axis for axis in self.axes if axis.is_static]

    @property
    def dynamic_axes(self) -> list[Axis]:
        return [axis for axis in self.axes if axis.is_dynamic]

    @property
    def optional_feature(self) -> Axis | None:
        if self.sparse or self.marked == NO_FEATURE:
            return None
        if self.marked in self.axes:
            return self.marked
        return next((a for a in self.static_axes[::-1] if a != self.time), None)

    @property
    def feature(self) -> Axis:
        if (axis := self.optional_feature) is None:
            raise Mismatch(f"its input {self.shape} has no feature axis")
        return axis

    @property
    def time_axis(self) -> Axis:
        if self.time is None:
            raise Mismatch(f"its input {self.shape} has no time axis")
        return self.time

    @property
    def spatial_axes(self) -> list[Axis]:
        return [a for a in self.axes if a not in (BATCH, self.optional_feature)]

    def but(self, **changes: Any) -> Value:
        return replace(self, **changes)

    def then(self, text: str, binding: int = ATOM) -> Value:
        """Another expression with the same axes."""
        return replace(self, text=text, binding=binding, before=None)

    def apply(self, function: str, **options: Any) -> Value:
        y = self.then(call(function, self, **options))
        if self.before and function in _ONLY_MOVE:
            return y.but(before=self.before._replace(text=""))
        return y

    def floats(self) -> Value:
        return replace(self, dtype=FLOAT, sparse=None)

    def operand(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"

    def with_axes(self, axes: Iterable[Axis]) -> Value:
        """Without its time axis, the first dynamic one takes that role."""
        axes = tuple(axes)
        first = next((axis for axis in axes if axis.is_dynamic), None)
        return replace(self, axes=axes, time=self.time if self.time in axes else first)

    def swap(self, old: Axis, *new: Axis) -> Value:
        """The same text, with `new` axes, or none, in the place of `old`."""
        place = self.axes.index(old)
        x = self.but(time=new[0]) if new and self.time == old else self
        x = x.but(marked=new[-1]) if new and self.marked == old else x
        return x.with_axes((*self.axes[:place], *new, *self.axes[place + 1 :]))

    def batch_major(self) -> Value:
        return self.but(axes=tuple(sorted(self.axes, key=lambda axis: axis != BATCH)))

    def select(self, axis: Axis) -> str:
        """How an `axis` option names one of its axes."""
        if axis == BATCH:
            raise AcrossTheBatch(
                "it works across the batch, whose rows are independent here"
            )
        if (
            "//" in axis.root
            and self.static_axes[-1:] == [axis]
            and "(" not in self.text
        ):
            return call("dim_of", self)  # shorter than its arithmetic
        relatives = [other for other in self.axes if other.root == axis.root]
        return axis.name if relatives[1:] else axis.root

    def select_all(self, axes: Iterable[Axis]) -> str | list[str]:
        names = [self.select(axis) for axis in axes]
        return names[0] if len(names) == 1 else names

    def unless_feature(self, axis: Axis) -> str | None:
        """The `axis` option of a class that defaults to the feature dim."""
        return None if self.static_axes[-1:] == [axis] else self.select(axis)

    def unless_sequence(self, axis: Axis) -> str | None:
        """The `axis` option of a class that defaults to the only dynamic dim."""
        return None if self.dynamic_axes == [axis] else self.select(axis)

    def dim(self, axis: Axis) -> str:
        """How an option that takes any dim names one of its axes."""
        if axis.is_declared:
            return axis.name
        return call("dim_of", self, axis=self.unless_feature(axis))


def made_axis(maker: str) -> Axis:
    """The only dynamic dim of a layer, which has no declared name."""
    return Axis(call("dim_of", maker, axis="dynamic"), None)


def number(value: bool | int | float) -> Value:
    dtype = {bool: "bool", float: FLOAT}.get(type(value), "int32")
    return Value(written(value), dtype=dtype, binding=SIGN if value < 0 else ATOM)


def as_dtype(value: bool | int | float, dtype: str) -> bool | int | float:
    if dtype.startswith("int") and not math.isfinite(value):
        raise Mismatch(f"`{value}` is no whole number")
    return as_number(value, dtype)


def call(function: str, *arguments: Any, **options: Any) -> str:
    """The text of a call. An option that is None is left out."""
    keywords = (f"{k}={written(v)}" for k, v in options.items() if v is not None)
    return f"{function}({', '.join([*map(written, arguments), *keywords])})"


def written(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(written, value))}]"
    if isinstance(value, float) and math.isnan(value):
        raise Mismatch("a spec cannot hold a NaN")
    return str(value).lower() if isinstance(value, bool) else str(value)


def unless(value: Any, default: Any) -> Any:
    """None for an option that is at its default, so that it is not written."""
    return None if value == default else value
