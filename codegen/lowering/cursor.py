"""Writes statements into a frame, and finds the values, lengths and sizes that it needs."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from codegen.dims import BEAM, Dim
from codegen.dims.formula import Atom
from codegen.ir.nodes import Node, Path, Region, Scope
from codegen.lowering.arithmetic import formula_code
from codegen.lowering.frames import (
    Frame,
    InnerFrame,
    PieceFrame,
    RowsFrame,
    SearchFrame,
)
from codegen.lowering.references import COUNT, Setting, Variable
from codegen.lowering.statements import Assign, Origin, Statement, Store
from codegen.lowering.values import Value, zeros_code
from codegen.planning.program import Phase
from codegen.pycode.build import NONE, call, infix, method, tree
from codegen.pycode.tree import Expression, Pair

S = TypeVar("S", bound=Statement)


@dataclass
class Cursor:
    """A place at which statements are written: a frame, for one layer."""

    frame: Frame
    scope: Scope
    path: Path
    phase: Phase = ()

    @property
    def origin(self) -> Origin:
        return Origin(self.scope, self.path, self.phase)

    def add(self, statement: S) -> S:
        self.frame.statements.append(statement)
        return statement

    def assign(self, code: object, *targets: Variable) -> Assign:
        """`targets = code`. Without targets, it is kept for its effect."""
        statement = Assign(self.origin, tree(code), list(targets))
        statement.is_effect, statement.shown = not targets, next(iter(targets), None)
        return self.add(statement)

    def store(self, place: Expression, value: Value) -> Store:
        return self.add(Store(self.origin, Pair((place, value.code))))

    def variable(self, path: Path, dims: Sequence[Dim]) -> Variable:
        """A new variable, named after `path`, whose comment shows these dims."""
        return Variable([path], dims=tuple(map(self.frame.shown, dims)))

    def define(
        self, path: Path, value: Value, is_part: bool = False, shown: bool = True
    ) -> Value:
        """Gives a value a variable, named after `path`."""
        variable = self.variable(path, value.dims) if shown else Variable([path])
        self.assign(value, variable).is_part = is_part
        return value.then(variable)

    def value(self, node: Node) -> Value:
        """A node's value here: in a row-wise branch, only that of its rows."""
        return self.known(node, node.layer[-1:])

    def known(self, key: Hashable, name: Path, shown: bool = True) -> Value:
        value = _fetch(self.frame, key, name, shown)
        assert value is not None, key
        return value

    def lens(self, dim: Dim) -> Value:
        """The lengths of a dynamic dim, int32 [batch]."""
        assert dim.batch is not None, dim
        name = (*dim.path.split("."), "lens")
        if known := _fetch(self.frame, _lens_key(dim), name[-2:], shown=False):
            return known
        if dim.recipe is None:
            # A copy of an input's dim, or of one that a layer has computed.
            return self.known(_original_lens_key(dim), name[-2:], shown=False)
        lens = self._compute_lens(dim.batch, *dim.recipe)
        if dim.path:
            if dim.recipe[0] != "same":
                lens = self.define(name, lens, shown=False)
            self.frame.values[_lens_key(dim)] = lens
        return lens

    def set_lens(self, dim: Dim, lens: Value) -> None:
        """Gives the lengths of a dim that follow from no other's."""
        self.frame.values[_lens_key(dim)] = lens
        self.frame.values[_original_lens_key(dim)] = lens

    def _compute_lens(self, batch: Dim, operator: str, dims: tuple[Dim, ...]) -> Value:
        first, *others = map(self.lens_or_size, dims)
        if operator == "same":
            return first
        if operator == "clamp":
            return first.then(call("at_least", first, 0))
        return Value(infix(first, operator, others[0]), (batch,), "int32")

    def lens_or_size(self, dim: Dim) -> Value:
        return self.lens(dim) if dim.is_dynamic else Value(self.size(dim), (), "int32")

    def lens_or_none(self, dim: Dim) -> Expression:
        return self.lens(dim).code if self._has_padding(dim) else NONE

    def _has_padding(self, dim: Dim) -> bool:
        return dim.is_dynamic and dim not in self.frame.unpadded

    def all_lens(self, dim: Dim, batch: Dim) -> Expression:
        """The lengths of a dynamic dim, or a static one's size for each row."""
        if dim.is_dynamic:
            return self.lens(dim).code
        return call("equal_lens", self.shape([batch]), self.size(dim))

    def size(self, dim: Dim, hint: str = "") -> Expression:
        """The size of a static dim, or the padded size of another."""
        if dim.is_static:
            if dim.is_bare and not dim.path:
                return Setting(dim.size, hint or "size")
            return Setting(dim, hint)
        if isinstance(self.frame, PieceFrame) and dim == self.frame.region.dim:
            return self.frame.size
        code = formula_code(
            dim.formula, self._leaf_size, "larger_size", self._named_size
        )
        return self._named_size(code)

    def _named_size(self, code: Expression) -> Expression:
        if isinstance(code, Variable):
            return code
        return self.count((*self.path, "size"), code, is_part=True)

    def count(self, path: Path, code: object, is_part: bool = False) -> Variable:
        """Gives a size a variable, named after `path`."""
        variable = Variable([path], COUNT)
        self.assign(code, variable).is_part = is_part
        return variable

    def shape(self, dims: Sequence[Dim]) -> Expression:
        return tree([self.size(dim) for dim in dims])

    def zeros(self, dims: Iterable[Dim], dtype: str) -> Expression:
        return zeros_code(self.shape(list(dims)), dtype)

    def _leaf_size(self, atom: Atom) -> Expression:
        path = atom[1]
        if atom[0] == "size":
            return Setting(atom[2], path.rpartition(".")[2] + "_dim")
        return next(f.sizes[path] for f in self.frame.outwards() if path in f.sizes)

    def set_size(
        self, dim: Dim, code: object, path: Path = (), is_part: bool = False
    ) -> None:
        """Gives the padded size of a dim that follows from no other's."""
        path = path or (*dim.path.split("."), "size")
        self.frame.sizes[dim.expression] = self.count(path, code, is_part)

    def masked(
        self, value: Value, dims: Sequence[Dim] | None = None, fill: object = 0
    ) -> Value:
        """The value with `fill` in the padding of these dims, or of all."""
        for dim in value.dims if dims is None else dims:
            if not self._has_padding(dim):
                continue
            lens, axis = self.lens(dim), value.axis_keyword(dim)
            function = "zero_padding" if fill == 0 else "fill_padding"
            if len(value.dims) > self.frame.most_axes:
                function = "fill_padding_of_any_rank"
            filling = [] if fill == 0 else [fill]
            value = value.then(call(function, value, lens, *filling, axis=axis))
        return value

    def broadcast(self, value: Value, dims: Sequence[Dim]) -> Value:
        """The value with all of `dims`, in that order."""
        if len(value.dims) == len(dims):
            return value.as_tensor().transposed(dims)
        if len(dims) > self.frame.most_axes and value.constant is None:
            new = [dim for dim in dims if dim not in value.dims]
            code = call("repeat_along_new_axes", value, self.shape(new))
            return value.then(code, (*new, *value.dims)).transposed(dims)
        shape = self.shape(dims)
        if value.constant is None:
            is_learnt = value.is_float and self.frame.is_in_loop
            function = "broadcast_in_step" if is_learnt else "broadcast_to"
            return value.then(call(function, value.aligned(dims), shape), dims)
        # A setting may be zero in one instance and not in the next.
        if value.constant is False or not (value.constant or value.code.references):
            return value.then(zeros_code(shape, value.dtype), dims)
        return value.then(call("fill", shape, value.as_tensor()), dims)


def cursor_for(region: Region, frame: Frame) -> Cursor:
    """A place in `frame` for statements that belong to a loop or a branch as a whole."""
    return Cursor(frame, region.scope, region.scope.path)


def inside(frame: InnerFrame) -> Cursor:
    return cursor_for(frame.region, frame)


def cut_to_rows(frame: RowsFrame, outer: Value, name: Path, shown: bool) -> Value:
    """The part of a value from outside that a row-wise branch sees."""
    beam = frame.row_dims[1:]
    take = "take_shared" if beam and BEAM not in outer.dims else "take"
    value = outer.then(method(frame.rows, take, outer), outer.without(*beam))
    cut = inside(frame).define((*frame.region.scope.path, *name), value, shown=shown)
    if isinstance(outer.code, Variable) and isinstance(cut.code, Variable):
        cut.code.annotation = outer.code.annotation
    return cut


def _fetch(frame: Frame, key: Hashable, name: Path, shown: bool) -> Value | None:
    if key in frame.values or not isinstance(frame, InnerFrame):
        return frame.values.get(key)
    outer = _fetch(frame.parent, key, name, shown)
    if not isinstance(frame, RowsFrame | SearchFrame):
        return outer
    if outer is None or frame.row_dims[0] not in outer.dims:
        return outer
    if isinstance(frame, SearchFrame):
        return _by_row(frame, outer, name) if frame.shrinks else outer
    frame.values[key] = cut_to_rows(frame, outer, name, shown)
    return frame.values[key]


def _by_row(frame: SearchFrame, outer: Value, name: Path) -> Value:
    """A value that the search hands to its step, without the finished rows."""
    if not isinstance(outer.code, Variable):
        before = cursor_for(frame.region, frame.parent)
        outer = before.define((*before.path, *name), outer, shown=False)
    assert isinstance(outer.code, Variable)
    outer.code.is_by_row = True
    return outer


def _lens_key(dim: Dim) -> Hashable:
    return dim, dim.path  # equal dims may have different paths, and so variables


def _original_lens_key(dim: Dim) -> Hashable:
    return dim.but(tag=""), ""
