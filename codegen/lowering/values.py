"""Tensors in generated code, and how their axes are lined up.

Every tensor is laid out like an output: batch, then dynamic dims, then static ones. So
the feature dim is always the last axis.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from codegen.dims import Dim
from codegen.dims.tensor_type import (
    FLOAT,
    INTEGER_ENDS,
    Number,
    TensorType,
    as_number,
    is_float,
    promote,
)
from codegen.pycode.build import EVERYTHING, NONE, call, infix, subscript, tree
from codegen.pycode.tree import Expression, Name


def dtype_code(dtype: str) -> Name:
    return Name("boolean" if dtype == "bool" else dtype)  # `bool` is Python's


def dtype_keyword(dtype: str) -> Name | None:
    """A `dtype` that need not be given for floats."""
    return None if is_float(dtype) else dtype_code(dtype)


def zeros_code(shape: object, dtype: str) -> Expression:
    if is_float(dtype):
        return call("zeros", shape)
    return call("zeros", shape, dtype_code(dtype))


class Value(NamedTuple):
    """The code of a tensor, with its axes in their order.

    With `constant`, the code is a Python number.
    """

    code: Expression
    dims: tuple[Dim, ...]
    dtype: str = FLOAT
    constant: Number | None = None

    @property
    def is_float(self) -> bool:
        return is_float(self.dtype)

    def then(self, code: Expression, dims: Sequence[Dim] | None = None) -> Value:
        """The result of a call on this value."""
        return Value(code, self.dims if dims is None else tuple(dims), self.dtype)

    def axis(self, dim: Dim) -> int:
        return self.dims.index(dim)

    def axis_keyword(self, dim: Dim) -> int | None:
        """The `axis` of a building block, which need not be given if it is 1."""
        return self.axis(dim) if self.axis(dim) != 1 else None

    def axis_number(self, dim: Dim) -> int:
        """The feature dim is -1, so that a module's code fits inputs of any rank."""
        return -1 if dim.is_static and dim == self.dims[-1] else self.axis(dim)

    def without(self, *dims: Dim) -> tuple[Dim, ...]:
        return tuple(dim for dim in self.dims if dim not in dims)

    def replacing(self, old: Dim, *new: Dim) -> tuple[Dim, ...]:
        place = self.axis(old)
        return (*self.dims[:place], *new, *self.dims[place + 1 :])

    def at(self, dim: Dim, index: object) -> Expression:
        """The code that indexes or slices one axis."""
        return subscript(self, *[EVERYTHING] * self.axis(dim), index)

    def as_tensor(self) -> Value:
        if self.constant is None:
            return self
        return self.then(call("constant", self, dtype_code(self.dtype)))

    def cast(self, dtype: str) -> Value:
        if dtype == self.dtype:
            return self
        if self.constant is None:
            # Wrapped around, a value that is too large could pass for a valid index.
            narrows = dtype in INTEGER_ENDS and promote([dtype, self.dtype]) != dtype
            function = "saturate_cast" if narrows else "cast"
            return Value(call(function, self, dtype_code(dtype)), self.dims, dtype)
        if isinstance(self.constant, bool) or dtype == "bool" or self.is_float:
            number = as_number(self.constant, dtype)
            return Value(tree(number), (), dtype, number)
        return self._replace(dtype=dtype)

    def viewed_as(self, view: TensorType) -> Value:
        """Under the dims, and in the dtype, that a shape rule gave to this input."""
        return self._replace(dims=view.layout).cast(view.dtype)

    def both(self, other: Value) -> Value:
        """`self and other`, for masks of which one has all dims of the other."""
        dims = max(self.dims, other.dims, key=len)
        return Value(infix(self.aligned(dims), "&", other.aligned(dims)), dims, "bool")

    def transposed(self, dims: Sequence[Dim]) -> Value:
        """With its axes in the order that they have in `dims`."""
        order = tuple(dim for dim in dims if dim in self.dims)
        assert len(order) == len(self.dims), (self.dims, dims)
        if order == self.dims:
            return self
        return self.then(call("transpose", self, list(map(self.axis, order))), order)

    def with_last(self, dim: Dim) -> Value:
        """Transposed, so that `dim` is the last axis."""
        return self.transposed((*self.without(dim), dim))

    def with_second(self, dim: Dim) -> Value:
        """Transposed, so that `dim` follows the batch."""
        return self.transposed((self.dims[0], dim, *self.without(dim)[1:]))

    def aligned(self, dims: Sequence[Dim], full_rank: bool = False) -> Value:
        """Ready to broadcast against `dims`: with an axis of size 1 for each it lacks."""
        value = self.transposed(dims)
        index = [EVERYTHING if dim in value.dims else NONE for dim in dims]
        if not full_rank:
            index = index[index.index(EVERYTHING) :] if value.dims else []
        while index and index[-1] is EVERYTHING:
            index.pop()
        if not index:
            return value
        return value.then(subscript(value.as_tensor(), *index), dims)
