"""The type of a tensor, and the rules by which the dims of two tensors pair."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from codegen.diagnostics import Mistake
from codegen.dims.dim import UNKNOWN, Dim

Number = bool | int | float
# The one float dtype of a spec. A target may compute in another precision.
FLOAT = "float32"
# In the order of promotion. "?" is the dtype of a loop's state until it is known.
DTYPES = ("?", "bool", "int32", "int64", FLOAT)
LARGEST_FLOAT = 3.4028235e38
# Each holds the numbers from minus this to just below it.
INTEGER_ENDS = {"int32": 2**31, "int64": 2**63}
_KIND_ORDER = {"batch": 0, "beam": 1, "dynamic": 2, "static": 3}


class TensorType(NamedTuple):
    dims: tuple[Dim, ...]
    dtype: str = FLOAT
    sparse: Dim | None = None  # the dim that its values index
    constant: Number | None = None  # the value, if it is a number known in advance

    def __str__(self) -> str:
        dims = ", ".join(dim.describe() for dim in self.dims)
        return f"[{dims}]" if self.dtype in (FLOAT, "?") else f"{self.dtype} [{dims}]"

    @property
    def is_float(self) -> bool:
        return is_float(self.dtype)

    @property
    def batch(self) -> Dim | None:
        return next((dim for dim in self.dims if dim.kind == "batch"), None)

    @property
    def dynamic_dims(self) -> list[Dim]:
        return [dim for dim in self.dims if dim.kind == "dynamic"]

    @property
    def static_dims(self) -> list[Dim]:
        return [dim for dim in self.dims if dim.kind == "static"]

    @property
    def layout(self) -> tuple[Dim, ...]:
        """The axis order of outputs: batch, then dynamic dims, then static ones."""
        return layout(self.dims)

    def with_dims(self, dims: Iterable[Dim]) -> TensorType:
        return TensorType(tuple(dims), self.dtype, self.sparse)

    def with_dtype(self, dtype: str, sparse: Dim | None = None) -> TensorType:
        return TensorType(self.dims, dtype, sparse)

    def replace(self, old: Dim, *new: Dim) -> TensorType:
        """The type with `new` dims, or none, in the place of `old`."""
        place = self.dims.index(old)
        return self.with_dims((*self.dims[:place], *new, *self.dims[place + 1 :]))

    def rename(self, names: Mapping[Dim, Dim]) -> TensorType:
        return self._replace(dims=tuple(names.get(dim, dim) for dim in self.dims))

    def after_batch(self, dim: Dim, batch: Dim) -> TensorType:
        """The type with `dim` right after the batch dim, which it gains if need be."""
        if batch in self.dims:
            return self.replace(batch, batch, dim)
        return self.with_dims((batch, dim, *self.dims))


UNKNOWN_TYPE = TensorType((UNKNOWN,), "?")


def is_float(dtype: str) -> bool:
    return dtype == FLOAT


def as_number(value: Number, dtype: str) -> Number:
    """The Python number that stands for a value in a dtype."""
    if dtype == "bool":
        return bool(value)
    return float(value) if is_float(dtype) else int(value)


def layout(dims: Iterable[Dim]) -> tuple[Dim, ...]:
    return tuple(sorted(dims, key=lambda dim: _KIND_ORDER[dim.kind]))


def constant_type(value: Number) -> TensorType:
    if isinstance(value, bool):
        return TensorType((), "bool", None, value)
    if isinstance(value, float):
        return TensorType((), FLOAT, None, value + 0.0)  # the hash has no -0.0
    return TensorType((), "int64" if abs(value) >= 2**31 else "int32", None, value)


def promote(dtypes: Iterable[str]) -> str:
    return max(dtypes, key=DTYPES.index)


def pair(dims: Sequence[Dim], onto: Sequence[Dim]) -> dict[Dim, Dim]:
    """The partner in `onto` of each of `dims` that has one.

    Equal dims pair first. A bare size then pairs with the only remaining static dim of
    that size.
    """
    partners = {dim: dim for dim in dims if dim in onto}
    if len(partners) == len(dims):
        return partners
    wanting = [dim for dim in dims if dim not in partners]
    free = [dim for dim in onto if dim not in partners]
    for dim in wanting:
        fits = [other for other in free if may_pair(dim, other)]
        if len(fits) == 1 and sum(may_pair(d, fits[0]) for d in wanting) == 1:
            partners[dim] = fits[0]
    return partners


def may_pair(one: Dim, other: Dim) -> bool:
    if one == other:
        return True
    return (one.is_bare or other.is_bare) and one.size == other.size


def broadcast(
    types: Sequence[TensorType],
) -> tuple[tuple[Dim, ...], list[TensorType]]:
    """The dims of an elementwise result, and the operands under those dims' names."""
    dims = max((operand.dims for operand in types), key=len)
    if all(operand.dims == dims or not operand.dims for operand in types):
        return dims, list(types)
    if any(UNKNOWN in operand.dims for operand in types):
        return _largest_known(types), list(types)
    renamed = []
    for operand in types:
        partners = pair(operand.dims, dims)
        if len(partners) < len(operand.dims):
            widest = next(other for other in types if len(other.dims) == len(dims))
            raise mismatch(widest, operand)
        declared = {old: new for new, old in partners.items() if not new.is_bare}
        dims = tuple(declared.get(dim, dim) if dim.is_bare else dim for dim in dims)
        renamed.append(operand.rename(partners))
    original = max((operand.dims for operand in types), key=len)
    winners = dict(zip(original, dims, strict=True))
    return dims, [operand.rename(winners) for operand in renamed]


def _largest_known(types: Sequence[TensorType]) -> tuple[Dim, ...]:
    """A lower bound on the result's dims, while a loop's state is still unknown."""
    return max(
        (operand.dims for operand in types),
        key=lambda dims: (len(dims) - (UNKNOWN in dims), UNKNOWN not in dims),
    )


def mismatch(left: TensorType, right: TensorType) -> Mistake:
    """Why two tensors' dims do not go together."""
    message = (
        f"the dims {left.with_dtype('?')} and {right.with_dtype('?')} do not match"
    )
    partners = pair(right.dims, left.dims)
    lacking = [dim for dim in right.dims if dim not in partners]
    spare = [dim for dim in left.dims if dim not in partners.values()]
    if left.batch and right.batch and left.batch != right.batch:
        return Mistake(
            message,
            hint=f"`{left.batch}` and `{right.batch}` are different batches: an `if` "
            "without `default` keeps only its true rows; with `default` it keeps all",
        )
    for one in spare:
        for other in lacking:
            if one.size is not None and one.size == other.size:
                return Mistake(
                    message,
                    hint=f"`{one}` and `{other}` are different dims, though both have "
                    f"the size {one.size}; use one dim for both",
                )
            if one.is_dynamic and other.is_dynamic:
                return Mistake(
                    message,
                    hint=f"`{one}` and `{other}` have their own lengths; `resize` "
                    "crops or pads one to the other, and `expand` gives one operand both",
                )
    if any(dim.size == 1 for dim in lacking + spare):
        return Mistake(message, hint="size 1 does not broadcast; `squeeze` removes it")
    if any(dim.is_static for dim in spare) and any(dim.is_static for dim in lacking):
        return Mistake(message)
    return Mistake(
        message,
        hint="one operand must have all dims of the result; `expand` adds a dim",
    )
