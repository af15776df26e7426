"""Tensors in generated code, and how their axes are lined up.

Every tensor is laid out like an output: batch, then dynamic dims, then static ones. So
the feature dim is always the last axis.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from codegen.dims import Dim
from codegen.dims.tensor_type import Number, TensorType
from codegen.targets.python.code import ATOM, MARK, call, items

COMPARISON, AND = 2, 5  # precedences
KERNEL_AXES = 5  # the most that all of TensorFlow's kernels take


class Value(NamedTuple):
    """The code of a tensor, with its axes in their order.

    With `constant`, the code is a Python number.
    """

    code: str
    dims: tuple[Dim, ...]
    dtype: str = "float32"
    precedence: int = ATOM
    constant: Number | None = None

    def __str__(self) -> str:
        return self.code

    def operand(self, precedence: int = ATOM) -> str:
        """The code, in brackets if it binds more weakly than this."""
        is_weak = self.precedence < precedence
        if MARK.fullmatch(self.code):
            return self.code[:-1] + ("!" if is_weak else "=") + self.code[-1]
        return f"({self.code})" if is_weak else self.code

    def then(self, code: str, dims: Sequence[Dim] | None = None) -> Value:
        """The result of a call on this value."""
        return Value(code, self.dims if dims is None else tuple(dims), self.dtype)

    def axis(self, dim: Dim) -> int:
        return self.dims.index(dim)

    def without(self, *dims: Dim) -> tuple[Dim, ...]:
        return tuple(dim for dim in self.dims if dim not in dims)

    def as_tensor(self) -> Value:
        if self.constant is None:
            return self
        return self.then(call("tf.constant", self, f"tf.{self.dtype}"))

    def cast(self, dtype: str) -> Value:
        if dtype == self.dtype:
            return self
        if self.constant is None:
            # Wrapped around, a value that is too large could pass for a valid index.
            narrows = dtype.startswith("int") and self.dtype in ("int64", "float32")
            function = "tf.saturate_cast" if narrows else "tf.cast"
            return Value(call(function, self, f"tf.{dtype}"), self.dims, dtype)
        if (
            isinstance(self.constant, bool)
            or dtype == "bool"
            or self.dtype == "float32"
        ):
            number = {"bool": bool, "float32": float}.get(dtype, int)(self.constant)
            return Value(repr(number), (), dtype, ATOM, number)
        return self._replace(dtype=dtype)

    def viewed_as(self, view: TensorType) -> Value:
        """Under the dims, and in the dtype, that a shape rule gave to this input."""
        return self._replace(dims=view.layout).cast(view.dtype)

    def both(self, other: Value) -> Value:
        """`self and other`, for masks of which one has all dims of the other."""
        dims = max(self.dims, other.dims, key=len)
        left, right = (mask.aligned(dims).operand(AND) for mask in (self, other))
        return Value(f"{left} & {right}", dims, "bool", AND)

    def transposed(self, dims: Sequence[Dim]) -> Value:
        """With its axes in the order that they have in `dims`."""
        order = tuple(dim for dim in dims if dim in self.dims)
        assert len(order) == len(self.dims), (self.dims, dims)
        if order == self.dims:
            return self
        return self.then(
            call("tf.transpose", self, items(map(self.axis, order))), order
        )

    def aligned(self, dims: Sequence[Dim], full_rank: bool = False) -> Value:
        """Ready to broadcast against `dims`: with an axis of size 1 for each it lacks."""
        value = self.transposed(dims)
        index = [":" if dim in value.dims else "None" for dim in dims]
        if not full_rank:
            index = index[index.index(":") :] if value.dims else []
        while index and index[-1] == ":":
            index.pop()
        if not index:
            return value
        return value.then(f"{value.as_tensor().operand()}[{', '.join(index)}]", dims)
