"""What a shape rule works with: one layer's input types and options."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any

from codegen.diagnostics import Mistake, Position, quoted_list
from codegen.dims import BATCH, UNKNOWN, Dim, TensorType, as_dim
from codegen.dims.dim import dynamic_dim
from codegen.dims.tensor_type import (
    FLOAT,
    broadcast,
    constant_type,
    pair,
    promote,
)
from codegen.layers.facts import Facts, MadeDim, Weight
from codegen.layers.kinds import Word


@dataclass(slots=True)
class Rule:
    """One application of a shape rule, which collects the layer's `Facts`.

    The fields that `Facts` has too mean the same, and the rule changes them in place.

    Attributes:
        slots: The place in `inputs` of each tensor option that is given.
        key: Identifies the layer among all others.
        loop: The dim of the innermost loop around the layer.
        holder: The path of that loop, unless a branch lies between the two.
    """

    inputs: list[TensorType]
    slots: dict[str, int]
    options: dict[str, Any]
    path: str
    key: int
    position: Position
    loop: Dim | None = None
    holder: str | None = None
    stepwise: bool = False
    made: list[MadeDim] = field(default_factory=list)
    weights: list[Weight] = field(default_factory=list)
    pairings: list[tuple[int, ...]] = field(default_factory=list)
    hashed: dict[str, Any] = field(default_factory=dict)

    def facts(self) -> Facts:
        return Facts(
            tuple(self.inputs),
            MappingProxyType(self.options),
            self.stepwise,
            tuple(self.made),
            tuple(self.weights),
            tuple(self.pairings),
            MappingProxyType(self.hashed),
        )

    @property
    def sources(self) -> list[TensorType]:
        """The types of `from`."""
        return self.inputs[: len(self.inputs) - len(self.slots)]

    def tensor(self, option: str) -> TensorType | None:
        return self.inputs[self.slots[option]] if option in self.slots else None

    def floats(self, index: int = 0) -> TensorType:
        """An input as float32. Labels are refused: their numbers mean nothing."""
        x = self.inputs[index]
        if x.is_float:
            return x if x.constant is None else x.with_dtype(FLOAT)
        if x.sparse is not None:
            raise Mistake(
                f"expected numbers, but the input holds indices into `{x.sparse}`",
                hint="pass it through `embedding` or `one_hot`",
            )
        self.inputs[index] = x._replace(dtype=FLOAT)
        return x.with_dtype(FLOAT)

    def broadcast(self, indices: Sequence[int] | None = None) -> tuple[Dim, ...]:
        """Pairs the dims of these inputs, or all, and gives those of the result."""
        indices = range(len(self.inputs)) if indices is None else indices
        dims, views = broadcast([self.inputs[index] for index in indices])
        for index, view in zip(indices, views, strict=True):
            self.inputs[index] = view
            if UNKNOWN not in view.dims:
                self.pairings.append(
                    tuple(dims.index(d) for d in view.dims if d in dims)
                )
        return dims

    def pair(
        self, index: int, dims: Sequence[Dim], onto: Sequence[Dim]
    ) -> dict[Dim, Dim]:
        """Pairs `dims` of an input with dims in `onto`, where it can, and renames them."""
        partners, x = pair(dims, onto), self.inputs[index]
        self.pairings.append(
            tuple(onto.index(partners[d]) if d in partners else -1 for d in x.dims)
        )
        self.inputs[index] = x.rename(partners)
        return partners

    def promote(self, indices: Sequence[int] | None = None, least: str = "?") -> str:
        """Brings these inputs, or all, to one dtype."""
        indices = range(len(self.inputs)) if indices is None else indices
        dtype = promote([least, *(self.inputs[index].dtype for index in indices)])
        for index in indices:
            if self.inputs[index].dtype != dtype:
                self.inputs[index] = self.inputs[index]._replace(dtype=dtype)
        return dtype

    def whole_numbers_as_integers(self) -> None:
        """Reads `2.0` as `2`, for a result whose dtype cannot show which it was.

        The two hash alike, and float32 would round a large integer.
        """
        for index, x in enumerate(self.inputs):
            number = x.constant
            if (
                isinstance(number, float)
                and number.is_integer()
                and abs(number) < 2**63
            ):
                self.inputs[index] = constant_type(int(number))

    def feature(self, x: TensorType) -> Dim:
        """The last static dim."""
        for dim in reversed(x.dims):
            if dim.kind == "static":
                return dim
        raise Mistake(
            f"the input {x} has no feature dim, that is, no static one",
            hint="`expand(x, dim=1)` adds one",
        )

    def find(
        self, x: TensorType, wanted: Dim | int | Word, option: str = "axis"
    ) -> Dim:
        """The dim of `x` that an axis option selects."""
        if isinstance(wanted, Dim):
            found = [dim for dim in x.dims if dim == wanted]
            found = found or [dim for dim in x.dims if dim.descends_from(wanted)]
            found = found or [d for d in x.dims if d.is_bare and d.size == wanted.size]
        elif isinstance(wanted, Word):
            found = [d for d in x.dims if f".{d.path}".endswith(f".{wanted.text}")]
        else:
            found = [dim for dim in x.dims if dim.size == wanted]
        if len(found) == 1 and found[0].kind != "batch":
            return found[0]
        name = f"`{wanted.text if isinstance(wanted, Word) else wanted}`"
        if len(found) > 1:
            message = f"{name} could mean {quoted_list(found)}"
            raise Mistake(message, hint="choose one by its path", option=option)
        if found:
            message = f"`{option}` cannot be the batch dim: its rows are independent"
            raise Mistake(message, option=option)
        hint = "axes are chosen by dim, never by position"
        raise Mistake(
            f"the input {x} has no dim {name}",
            hint=hint if isinstance(wanted, int) else None,
            option=option,
        )

    def feature_axis(self, x: TensorType, option: str = "axis") -> Dim:
        """Settles an axis that defaults to the feature dim."""
        wanted = self.options[option]
        axis = (
            self.feature(x) if wanted is None else self._find_whole(x, wanted, option)
        )
        self.options[option] = axis
        return axis

    def static_axis(self, x: TensorType, hint: str | None = None) -> Dim:
        """Settles an `axis` that defaults to the feature dim, and must be static."""
        axis = self.feature_axis(x)
        if not axis.is_static:
            message = f"`axis` must be a static dim, and `{axis}` is not"
            raise Mistake(message, hint=hint, option="axis")
        return axis

    def sequence_axis(self, x: TensorType, *, has_step_form: bool = False) -> Dim:
        """Settles an `axis` that defaults to the only dynamic dim.

        With `has_step_form`, it may be the dim of the loop around the layer. `x` then
        lacks it, and `stepwise` is set.
        """
        wanted, dynamic = self.options["axis"], x.dynamic_dims
        if self._means_loop(x, wanted) and has_step_form:
            assert self.loop is not None
            axis, self.stepwise = self.loop, True
        elif wanted is not None or self._means_loop(x, wanted):
            axis = self._find_whole(x, wanted, "axis")
        elif len(dynamic) == 1:
            axis = dynamic[0]
        else:
            candidates = dynamic or x.static_dims
            raise Mistake(
                f"the input {x} has {'several' if dynamic else 'no'} sequence axes",
                hint=(
                    f"set `axis` to one of {quoted_list(candidates)}"
                    if candidates
                    else None
                ),
            )
        self.options["axis"] = axis
        return axis

    def axes(self, x: TensorType, option: str = "axes") -> tuple[Dim, ...]:
        """Settles a list of axes that is given."""
        axes = tuple(self._find_whole(x, w, option) for w in self.options[option])
        if len(set(axes)) < len(axes):
            raise Mistake(f"`{option}` names a dim twice", option=option)
        self.options[option] = axes
        return axes

    def _means_loop(self, x: TensorType, wanted: object) -> bool:
        if self.loop is None or wanted is None:
            return self.loop is not None and not x.dynamic_dims
        return (
            isinstance(wanted, Dim)
            and (self.loop == wanted or self.loop.descends_from(wanted))
            and not any(dim == wanted or dim.descends_from(wanted) for dim in x.dims)
        )

    def _find_whole(self, x: TensorType, wanted: Any, option: str) -> Dim:
        if self._means_loop(x, wanted):
            raise Mistake(
                f"this layer needs all of `{self.loop}`, but inside that loop the "
                "future steps do not exist yet",
                hint="apply it outside the loop, to the stacked result",
            )
        return self.find(x, wanted, option)

    def make(
        self,
        role: str,
        size: Dim | int,
        *,
        parent: Dim | None = None,
        chosen: bool = False,
    ) -> Dim:
        """A dim that this layer makes, under the path `layer.role`."""
        if size is UNKNOWN:
            return UNKNOWN
        tag = f"{self.key}.{role}"
        dim = as_dim(size).named(f"{self.path}.{role}", self.position, tag, parent)
        self.made.append(MadeDim(dim, chosen))
        return dim

    def make_dynamic(self, role: str, batch: Dim, parent: Dim | None = None) -> Dim:
        """A dim `layer.role`, whose lengths only running this layer can find."""
        dim = dynamic_dim(f"{self.path}.{role}", batch, self.position)
        dim = dim.but(parent=parent)
        self.made.append(MadeDim(dim, chosen=False))
        return dim

    def derive(self, parent: Dim, size: Dim | int) -> Dim:
        """The dim that `parent` becomes by pooling, striding or padding."""
        if size == parent:
            return parent
        return self.make(parent.path.rpartition(".")[2], size, parent=parent)

    def new_dim(self, option: str, role: str, *, static: bool = True) -> Dim:
        """Settles an option that gives a dim. Only arithmetic or a size makes one."""
        dim: Dim | int = self.options[option]
        if isinstance(dim, Dim) and static and not dim.is_static:
            message = f"`{option}` must be a static dim, and `{dim}` is not"
            raise Mistake(message, option=option)
        if not isinstance(dim, Dim) or not dim.path:
            dim = self.make(role, dim, chosen=True)
        self.options[option] = dim
        return dim

    def weight(self, name: str, *dims: Dim, trainable: bool = True) -> None:
        self.weights.append(Weight(name, dims, trainable))

    def with_batch(self, x: TensorType) -> TensorType:
        return with_batch(x, self.loop)


def with_batch(x: TensorType, loop: Dim | None) -> TensorType:
    """`x` with a batch dim, which every sequence and every state has."""
    if x.batch is not None:
        return x
    owner = next(iter(x.dynamic_dims), loop)
    return x.with_dims((owner.batch if owner and owner.batch else BATCH, *x.dims))
