"""Dims: immutable values that know their size or lengths, and where they were made."""

from __future__ import annotations

from operator import add, floordiv, mul, sub
from typing import Any, Literal

from codegen.diagnostics import Mistake, Position
from codegen.dims import formula as formulas
from codegen.dims.formula import Formula
from codegen.dims.rounding import count_roundings

# A "beam" dim holds the hypotheses of a search: its size is an argument of the call.
Kind = Literal["batch", "beam", "dynamic", "static"]
MAX_SIZE = 2**31 - 1
MAX_ROUNDINGS = 1_000


class Dim:
    """An axis. Equality ignores the path, so each maker can keep its own.

    Attributes:
        size: The number, for a static dim.
        tag: Tells apart dims of one formula: bare sizes, and copies.
        batch: For a dynamic dim, the batch dim that has one length per entry.
        path: Empty for the intermediate results of arithmetic.
        recipe: The operator and operands that give its lengths from those of others.
        parent: The dim that it descends from, and which selects it as an axis.
    """

    kind: Kind
    formula: Formula
    size: int | None
    tag: str
    batch: Dim | None
    path: str
    position: Position | None
    recipe: tuple[str, tuple[Dim, ...]] | None
    parent: Dim | None
    _hash: int

    def __init__(
        self,
        kind: Kind,
        formula: Formula,
        size: int | None = None,
        tag: str = "",
        batch: Dim | None = None,
        path: str = "",
        position: Position | None = None,
        recipe: tuple[str, tuple[Dim, ...]] | None = None,
        parent: Dim | None = None,
    ) -> None:
        vars(self).update(
            kind=kind,
            formula=formula,
            size=size,
            tag=tag,
            batch=batch,
            path=path,
            position=position,
            recipe=recipe,
            parent=parent,
            _hash=hash((formula, tag, batch)),
        )

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("dims are immutable")

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Dim)
            and self._hash == other._hash
            and (self.formula, self.tag, self.batch)
            == (other.formula, other.tag, other.batch)
        )

    def __str__(self) -> str:
        return self.path or self.expression

    def __repr__(self) -> str:
        return f"Dim({self})"

    def but(self, **changes: Any) -> Dim:
        """A dim like this one, with other attributes."""
        kept = {name: value for name, value in vars(self).items() if name != "_hash"}
        return Dim(**(kept | changes))

    @property
    def is_static(self) -> bool:
        return self.kind == "static"

    @property
    def is_dynamic(self) -> bool:
        return self.kind == "dynamic"

    @property
    def is_bare(self) -> bool:
        """Whether it is only a number, and so may pair with any dim of that size."""
        return (
            self.kind == "static"
            and formulas.is_number(self.formula)
            and self is not UNKNOWN
        )

    @property
    def is_computed(self) -> bool:
        """Whether a layer has to run to give its lengths, as a loop with `end` does."""
        if self.batch is not None and self.batch.is_computed:
            return True
        leaves = formulas.leaves(self.formula)
        return any(atom[0] == "length" and "." in atom[1] for atom in leaves)

    @property
    def static_size(self) -> int:
        if self.size is None:
            raise Mistake(f"`{self}` has no fixed size, and a static dim is needed")
        return self.size

    @property
    def identifier(self) -> str:
        return identifier(self.path)

    @property
    def expression(self) -> str:
        return formulas.to_text(self.formula)

    def describe(self) -> str:
        """The name with the size, as errors show it."""
        return (
            str(self) if self.size is None or not self.path else f"{self}={self.size}"
        )

    def descends_from(self, ancestor: Dim) -> bool:
        dim = self.parent
        while dim is not None and dim != ancestor:
            dim = dim.parent
        return dim is not None

    def named(
        self, path: str, position: Position | None, tag: str, parent: Dim | None = None
    ) -> Dim:
        """This dim under a maker's path. `tag` identifies it if it is a bare size."""
        if self.size is not None and not 1 <= self.size <= MAX_SIZE:
            raise Mistake(
                f"`{path}` would have the size {self.size}",
                hint=f"a size is at least 1, and its limit is {MAX_SIZE}",
            )
        if count_roundings(self.formula) > MAX_ROUNDINGS:
            raise Mistake(
                f"the size of `{path}` is past the limit of {MAX_ROUNDINGS:,} roundings",
                hint="`resize` to an earlier dim starts the count anew",
            )
        return Dim(
            self.kind,
            self.formula,
            self.size,
            tag if self.is_bare and not self.path else self.tag,
            self.batch,
            path,
            position,
            ("same", (self,)) if self.path else self.recipe,
            parent or self.parent,
        )

    def __add__(self, other: Dim | int) -> Dim:
        other = as_dim(other)
        for length, amount in (self, other), (other, self):
            if length.is_dynamic and amount.size is not None and amount.size < 0:
                return length - amount * -1
        return _combine("+", self, other, formulas.add(self.formula, other.formula))

    def __sub__(self, other: Dim | int) -> Dim:
        """The difference. Lengths stop at zero."""
        other = as_dim(other)
        negated = formulas.multiply(other.formula, formulas.number(-1))
        difference = formulas.add(self.formula, negated)
        result = _combine("-", self, other, difference)
        if result.is_static or formulas.clamp(difference) == difference:
            return result
        return result.but(
            formula=formulas.clamp(difference), recipe=("clamp", (result,))
        )

    def __mul__(self, other: Dim | int) -> Dim:
        other = as_dim(other)
        product = formulas.multiply(self.formula, other.formula)
        return _combine("*", self, other, product)

    def __floordiv__(self, other: Dim | int) -> Dim:
        other = as_dim(other)
        divisor = other.static_size
        if divisor < 1:
            raise Mistake(f"cannot divide `{self}` by {divisor}")
        if self.size is not None and not self.size % divisor:
            quotient = formulas.divide(self.formula, other.formula, divisor)
        else:
            quotient = formulas.floor_divide(self.formula, divisor)
        return _combine("//", self, other, quotient)

    def __truediv__(self, other: Dim | int) -> Dim:
        """The quotient of a division that must leave no remainder."""
        other = as_dim(other)
        quotient = self // other
        if self.size is None or self.size % other.static_size:
            raise Mistake(
                f"`{other.describe()}` does not divide `{self.describe()}` evenly"
            )
        return quotient


def identifier(path: str) -> str:
    return path.replace(".", "_") + "_dim"


def as_dim(value: Dim | int) -> Dim:
    if isinstance(value, Dim):
        return value
    return Dim("static", formulas.number(value), value)


def static_dim(path: str, size: int, position: Position | None = None) -> Dim:
    """A dim declared by number: it equals no other."""
    formula = formulas.of_atom(("size", path, size))
    return Dim("static", formula, size).named(path, position, "")


def dynamic_dim(path: str, batch: Dim, position: Position | None = None) -> Dim:
    """A dim whose lengths follow from those of no other."""
    formula = formulas.of_atom(("length", path))
    return Dim("dynamic", formula, batch=batch, path=path, position=position)


def batch_dim(path: str, position: Position | None = None) -> Dim:
    formula = formulas.of_atom(("length", path))
    return Dim("batch", formula, path=path, position=position)


def windows(dim: Dim, extent: int, stride: int, padding: int) -> Dim:
    """How many windows of `extent` frames fit into `dim` with `padding` frames added."""
    slack = padding - extent + stride
    if slack:
        dim = dim + slack if slack > 0 else dim - -slack
    return dim if stride == 1 else dim // stride


_SIZE_OPERATORS = {"+": add, "-": sub, "*": mul, "//": floordiv}


def _combine(operator: str, left: Dim, right: Dim, formula: Formula) -> Dim:
    if left is UNKNOWN or right is UNKNOWN:
        return UNKNOWN
    for dim in (left, right):
        if dim.kind in ("batch", "beam"):
            raise Mistake(f"there is no arithmetic on the batch dim `{dim}`")
    if left.size is not None and right.size is not None:
        return Dim("static", formula, _SIZE_OPERATORS[operator](left.size, right.size))
    if left.batch and right.batch and left.batch != right.batch:
        raise Mistake(f"`{left}` and `{right}` belong to different batches")
    first = left if left.is_dynamic else right
    if operator == "*" and min(left.size or 0, right.size or 0) < 0:
        raise Mistake(f"the lengths of `{first}` cannot have a negative factor")
    recipe = (operator, (left, right))
    return Dim("dynamic", formula, tag=first.tag, batch=first.batch, recipe=recipe)


BATCH = batch_dim("batch")
BEAM = Dim("beam", formulas.of_atom(("length", "beam")), tag="beam", path="beam")
# Stands for the feature dim of a loop's state until inference has found it.
UNKNOWN = Dim("static", (), 1, tag="?", path="?")
