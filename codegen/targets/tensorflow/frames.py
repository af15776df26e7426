"""Where statements go, and what is known there: values, lengths and sizes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from codegen.dims import BEAM, Dim
from codegen.dims.dim import batch_dim
from codegen.dims.formula import Atom, to_text
from codegen.graph.nodes import Node, Path, Region, Scope
from codegen.planning.program import Phase
from codegen.targets.python.code import (
    Code,
    Setting,
    Statement,
    Variable,
    call,
    items,
)
from codegen.targets.tensorflow.values import KERNEL_AXES, Value

PRECEDENCE = {"+": 6, "-": 6, "*": 7, "/": 7, "//": 7, "%": 7}
_ROWS = batch_dim("rows")


@dataclass(eq=False)
class Frame:
    """The body of a method, of a loop or of a branch.

    A row-wise branch has no body of its own: it works on `rows` of its parent's tensors.

    Attributes:
        row_dims: The axes that `rows` selects from; in search, a row is a hypothesis.
        state: The state of the innermost loop. Before the loop that is `first_state`,
            which the statements `starts` fill.
        step: The index of that loop's step, which stays below `max_steps`.
        active: Which rows count: those that have not ended in any loop around, and
            that belong to each branch around.
        batches: For the batch of each `if` without `default`, the code of its rows.
        beam: In search, the step's hypotheses; `new_beam` is the code that starts them.
        shrinks: Whether a row leaves that search once it has finished.
    """

    statements: list[Statement]
    parent: Frame | None = None
    region: Region | None = None
    values: dict[object, Value] = field(default_factory=dict)
    lens: dict[tuple[Dim, str], Value] = field(default_factory=dict)
    sizes: dict[str, str] = field(default_factory=dict)
    rows: str | None = None
    row_dims: tuple[Dim, ...] = ()
    state: Variable | None = None
    first_state: Variable | None = None
    starts: list[Statement] = field(default_factory=list)
    step: str | None = None
    max_steps: str | None = None
    active: Value | None = None
    batches: dict[Dim, str] = field(default_factory=dict)
    beam: Variable | None = None
    new_beam: str = ""
    shrinks: bool = False
    state_before_choice: Variable | None = None

    @property
    def has_beam(self) -> bool:
        """Whether tensors that depend on a search's choices have the beam dim here."""
        if self.region is None or self.parent is None or self.rows is not None:
            return False
        return BEAM in self.row_dims if self.row_dims else self.parent.has_beam

    @property
    def is_in_loop(self) -> bool:
        return self.region is not None and self.region.loop is not None

    @property
    def loop(self) -> Frame:
        """The frame of the innermost loop."""
        frame = self
        while frame.region is None or frame.region.kind != "loop":
            assert frame.parent is not None
            frame = frame.parent
        return frame

    def rows_of(self, batch: Dim | None) -> str | None:
        """The rows that an `if` without `default` has chosen, if it made this batch."""
        if batch in self.batches:
            return self.batches[batch]
        return self.parent.rows_of(batch) if self.parent else None

    def counted(self, batch: Dim | None) -> Value | None:
        """Which rows of a batch count, unless all do."""
        if batch is None or (self.active and batch in self.active.dims):
            return self.active
        rows = self.rows_of(batch)
        return Value(f"{rows}.real()", (batch,), "bool") if rows else None

    def shown(self, dim: Dim) -> Dim:
        """A dim as comments name it: in a row-wise branch, the batch is `rows`."""
        if dim.kind != "batch" or self.parent is None:
            return dim
        return _ROWS if self.rows and dim in self.row_dims else self.parent.shown(dim)


@dataclass
class Cursor:
    """A place at which statements are written: a frame, for one layer."""

    code: Code
    frame: Frame
    scope: Scope
    path: Path
    phase: Phase = ()

    def do(
        self, text: str, targets: Sequence[Variable] = (), **traits: Any
    ) -> Statement:
        """Adds a statement. One without targets is kept for its effect."""
        traits.setdefault("is_effect", not targets)
        statement = Statement(
            self.scope, self.path, list(targets), text, self.phase, **traits
        )
        self.frame.statements.append(statement)
        return statement

    def define(
        self, path: Path, value: Value, is_part: bool = False, shown: bool = True
    ) -> Value:
        """Gives a value a variable, named after `path`."""
        dims = tuple(map(self.frame.shown, value.dims)) if shown else None
        variable = self.code.variable(path, dims=dims, precedence=value.precedence)
        self.do(value.code, [variable], is_part=is_part)
        return value._replace(code=str(variable), constant=None)

    def value(self, node: Node) -> Value:
        """A node's value here: in a row-wise branch, only that of its rows."""
        return self.known(node, node.layer[-1:])

    def known(self, key: object, name: Path) -> Value:
        value = self._fetch(self.frame, "values", key, name)
        assert value is not None, key
        return value

    def _fetch(self, frame: Frame, table: str, key: Any, name: Path) -> Value | None:
        known: dict[Any, Value] = getattr(frame, table)
        if key in known or frame.parent is None:
            return known.get(key)
        outer: Value | None = self._fetch(frame.parent, table, key, name)
        has_own_rows = frame.rows is not None or frame.shrinks
        if outer is None or not has_own_rows or frame.row_dims[0] not in outer.dims:
            return outer
        if frame.shrinks:
            return self._passed(frame, outer, name)
        known[key] = self.cut_to_rows(frame, outer, name, shown=table == "values")
        return known[key]

    def _passed(self, frame: Frame, outer: Value, name: Path) -> Value:
        """A value that the search hands to its step, without the finished rows."""
        assert frame.parent is not None and frame.region is not None
        if not self.code.as_variable(outer.code):
            scope = frame.region.scope
            before = Cursor(self.code, frame.parent, scope, scope.path)
            outer = before.define((*scope.path, *name), outer, shown=False)
        self.code.variables_in(outer.code)[0].is_passed = True
        return outer

    def cut_to_rows(
        self, frame: Frame, outer: Value, name: Path, shown: bool = True
    ) -> Value:
        assert frame.region is not None
        scope, beam = frame.region.scope, frame.row_dims[1:]
        method = "take_shared" if beam and BEAM not in outer.dims else "take"
        text = call(f"{frame.rows}.{method}", outer)
        cursor = Cursor(self.code, frame, scope, scope.path)
        return cursor.define(
            (*scope.path, *name), outer.then(text, outer.without(*beam)), shown=shown
        )

    def lens(self, dim: Dim) -> Value:
        """The lengths of a dynamic dim, int32 [batch]."""
        assert dim.batch is not None, dim
        name = (*dim.path.split("."), "lens")
        known: Value | None = self._fetch(
            self.frame, "lens", (dim, dim.path), name[-2:]
        )
        if known is not None:
            return known
        if dim.recipe is None:
            # A copy of an input's dim, or of one that a layer has computed.
            known = self._fetch(self.frame, "lens", (dim.but(tag=""), ""), name[-2:])
            assert known is not None, dim
            return known
        lens = self._compute_lens(dim.batch, *dim.recipe)
        if dim.path:
            if dim.recipe[0] != "same":
                lens = self.define(name, lens, shown=False)
            self.frame.lens[dim, dim.path] = lens
        return lens

    def set_lens(self, dim: Dim, lens: Value) -> None:
        """Gives the lengths of a dim that follow from no other's."""
        self.frame.lens[dim, dim.path] = self.frame.lens[dim.but(tag=""), ""] = lens

    def _compute_lens(self, batch: Dim, operator: str, dims: tuple[Dim, ...]) -> Value:
        operands = [
            self.lens(dim) if dim.is_dynamic else Value(self.size(dim), (), "int32")
            for dim in dims
        ]
        if operator == "same":
            return operands[0]
        if operator == "clamp":
            return operands[0].then(call("tf.maximum", operands[0], 0))
        level = PRECEDENCE[operator]
        text = (
            f"{operands[0].operand(level)} {operator} {operands[1].operand(level + 1)}"
        )
        return Value(text, (batch,), "int32", level)

    def all_lens(self, dim: Dim, batch: Dim) -> str:
        """The lengths of a dynamic dim, or a static one's size for each row."""
        if dim.is_dynamic:
            return self.lens(dim).code
        return call("tf.fill", f"[{self.size(batch)}]", self.size(dim))

    def size(self, dim: Dim, hint: str = "") -> str:
        """The size of a static dim, or the padded size of another."""
        if dim.is_static:
            is_plain = dim.is_bare and not dim.path
            return self.code.mark(
                Setting(dim.size if is_plain else dim, hint or "size" * is_plain)
            )
        return self._named_size(to_text(dim.formula, self._leaf_size, self._named_size))

    def _named_size(self, text: str) -> str:
        if self.code.as_variable(text):
            return text
        size = Value(text.replace("max(", "tf.maximum("), (), "int32", PRECEDENCE["+"])
        return self.define((*self.path, "size"), size, is_part=True, shown=False).code

    def _leaf_size(self, atom: Atom) -> str:
        if atom[0] == "size":
            return self.code.mark(Setting(atom[2], atom[1].rpartition(".")[2] + "_dim"))
        frame = self.frame
        while atom[1] not in frame.sizes:
            assert frame.parent is not None, atom
            frame = frame.parent
        return frame.sizes[atom[1]]

    def set_size(self, dim: Dim, text: str) -> None:
        """Gives the padded size of a dim that follows from no other's."""
        path = (*dim.path.split("."), "size")
        size = self.define(path, Value(text, (), "int32"), shown=False)
        self.frame.sizes[dim.expression] = size.code

    def masked(
        self, value: Value, dims: Sequence[Dim] | None = None, fill: object = 0
    ) -> Value:
        """The value with `fill` in the padding of these dims, or of all."""
        for dim in value.dims if dims is None else dims:
            if dim.is_dynamic:
                axis = value.axis(dim) if value.axis(dim) != 1 else None
                function, filling = (
                    ("fill_padding", [fill]) if fill != 0 else ("zero_padding", [])
                )
                if len(value.dims) > KERNEL_AXES:
                    function = "fill_padding_of_any_rank"
                value = value.then(
                    call(function, value, self.lens(dim), *filling, axis=axis)
                )
        return value

    def broadcast(self, value: Value, dims: Sequence[Dim]) -> Value:
        """The value with all of `dims`, in that order."""
        if len(value.dims) == len(dims):
            return value.as_tensor().transposed(dims)
        if len(dims) > KERNEL_AXES and value.constant is None:
            new = [dim for dim in dims if dim not in value.dims]
            text = call("repeat_along_new_axes", value, items(map(self.size, new)))
            return value.then(text, (*new, *value.dims)).transposed(dims)
        shape = f"[{', '.join(map(self.size, dims))}]"
        if (
            value.constant is None
            and value.dtype == "float32"
            and self.frame.is_in_loop
        ):
            # There, XLA cannot compile the gradient of `tf.broadcast_to`.
            level = PRECEDENCE["+"]
            text = f"{value.aligned(dims).operand(level)} + tf.zeros({shape})"
            return Value(text, tuple(dims), precedence=level)
        if value.constant is None:
            return value.then(call("tf.broadcast_to", value.aligned(dims), shape), dims)
        dtype = [f"tf.{value.dtype}"] * (value.dtype != "float32")
        if value.constant == 0 and "\x01" not in value.code or value.constant is False:
            return value.then(call("tf.zeros", shape, *dtype), dims)
        return value.then(call("tf.fill", shape, value.as_tensor()), dims)
