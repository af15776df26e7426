"""Where statements go, and what is known there: values, lengths and sizes."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from codegen.dims import BEAM, Dim
from codegen.dims.dim import batch_dim
from codegen.ir.nodes import Region
from codegen.lowering.references import Variable
from codegen.lowering.statements import Statement
from codegen.lowering.values import Value
from codegen.pycode.build import method
from codegen.pycode.tree import Expression

_ROWS = batch_dim("rows")


@dataclass(eq=False, kw_only=True)
class Frame:
    """The body of a method.

    Attributes:
        values: Those of nodes and of their helpers, and the lengths of dims.
        sizes: The padded sizes of dims, by path.
        batches: For the batch of each `if` without `default`, its rows.
        unpadded: The dynamic dims on which all rows are full.
        state: The state of the innermost loop.
        active: Which rows count: those that have not ended in any loop around, and
            that belong to each branch around.
        most_axes: The highest rank that all of the framework's kernels take.
    """

    statements: list[Statement] = field(default_factory=list)
    values: dict[Hashable, Value] = field(default_factory=dict)
    sizes: dict[str, Expression] = field(default_factory=dict)
    batches: dict[Dim, Variable] = field(default_factory=dict)
    unpadded: set[Dim] = field(default_factory=set)
    state: Variable | None = None
    active: Value | None = None
    most_axes: int

    def outwards(self) -> Iterator[Frame]:
        yield self

    @property
    def has_beam(self) -> bool:
        """Whether tensors that depend on a search's choices have the beam dim here."""
        return False

    @property
    def is_in_loop(self) -> bool:
        return any(isinstance(frame, LoopFrame) for frame in self.outwards())

    @property
    def loop(self) -> LoopFrame:
        """The frame of the innermost loop."""
        return next(frame for frame in self.outwards() if isinstance(frame, LoopFrame))

    def rows_of(self, batch: Dim | None) -> Variable | None:
        """The rows that an `if` without `default` has chosen, if it made this batch."""
        found = (f.batches[batch] for f in self.outwards() if batch in f.batches)
        return next(found, None)

    def counted(self, batch: Dim | None) -> Value | None:
        """Which rows of a batch count, unless all do."""
        if batch is None or (self.active and batch in self.active.dims):
            return self.active
        rows = self.rows_of(batch)
        return Value(method(rows, "real"), (batch,), "bool") if rows else None

    def shown(self, dim: Dim) -> Dim:
        """A dim as comments name it: in a row-wise branch, the batch is `rows`."""
        branches = (frame for frame in self.outwards() if isinstance(frame, RowsFrame))
        is_cut = dim.kind == "batch" and any(dim in b.row_dims for b in branches)
        return _ROWS if is_cut else dim


@dataclass(eq=False, kw_only=True)
class InnerFrame(Frame):
    """The body of a loop or a branch. A side of a `cond` needs no more than this."""

    parent: Frame
    region: Region
    most_axes: int = field(init=False)

    def __post_init__(self) -> None:
        self.most_axes = self.parent.most_axes

    def outwards(self) -> Iterator[Frame]:
        yield self
        yield from self.parent.outwards()

    @property
    def has_beam(self) -> bool:
        return self.parent.has_beam


@dataclass(eq=False, kw_only=True)
class RowsFrame(InnerFrame):
    """A row-wise branch. It shares its parent's statements, and works on some `rows`.

    `row_dims` are the axes that those are chosen from: in search, a row is a hypothesis.
    """

    rows: Variable
    row_dims: tuple[Dim, ...]

    @property
    def has_beam(self) -> bool:
        return False


@dataclass(eq=False, kw_only=True)
class PieceFrame(InnerFrame):
    """A function of some frames of its `sequences`, and of all of what is `shared`.

    `size` counts those frames.
    """

    sequences: list[Variable] = field(default_factory=list)
    shared: list[Variable] = field(default_factory=list)
    size: Variable = field(init=False)


@dataclass(eq=False, kw_only=True)
class LoopFrame(InnerFrame):
    """One step of a loop.

    Attributes:
        row_dims: The leading dims of each state.
        first_state: The state before the loop, which the statements `starts` fill.
        step: The step's index, which stays below `max_steps`.
        stacked: The results of all steps, once the loop has been written.
    """

    row_dims: tuple[Dim, ...]
    first_state: Variable
    starts: list[Statement] = field(default_factory=list)
    step: Variable
    max_steps: Expression = field(init=False)
    stacked: Variable | None = None

    @property
    def has_beam(self) -> bool:
        return BEAM in self.row_dims


@dataclass(eq=False, kw_only=True)
class SearchFrame(LoopFrame):
    """One step of a beam search.

    Attributes:
        beam: The step's hypotheses; `new_beam` is the code that starts them.
        given_state: The state before the choice, which puts it in a new order.
        shrinks: Whether a row leaves the search once it has finished.
        forced: The axis of a prefix that is fed step by step.
    """

    beam: Variable = field(init=False)
    new_beam: Expression = field(init=False)
    given_state: Variable = field(init=False)
    shrinks: bool = False
    forced: Dim | None = None

    def choosing(self) -> list[Statement]:
        """The choice's statement, which all that reads the beam after it must follow."""
        return [s for s in self.statements if self.state in s.targets]
