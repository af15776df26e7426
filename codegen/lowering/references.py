"""The leaves of an expression whose text depends on the class that it ends up in."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from codegen.dims import Dim
from codegen.ir.nodes import Path, Scope
from codegen.pycode.build import NONE, infix, subscript
from codegen.pycode.tree import Expression, Name, Reference

TENSOR = Name("Tensor")
TENSORS_BY_NAME = subscript(Name("dict"), Name("str"), TENSOR)
# A padded size or a step's index: a tensor in a graph, and else an int.
COUNT = Name("Count")


@dataclass(eq=False, slots=True)
class Variable(Reference):
    """A local variable.

    Attributes:
        paths: The layer paths that it could be named after.
        dims: What the comment on its line shows.
        arguments: Its place and its name among the parameters of a module instance.
        fixed: The name that it must have.
        state_of: The loop whose state it is; a module gets its own part of that.
        is_by_row: Whether a search hands it to its step, without the finished rows.
        is_kept: Whether it is computed even if nothing reads it.
        default: Its default, as a parameter of one of the model's methods.
    """

    paths: list[Path] = field(default_factory=list)
    annotation: Expression = TENSOR
    dims: tuple[Dim, ...] | None = None
    arguments: dict[Scope, tuple[int, str]] = field(default_factory=dict)
    fixed: str | None = None
    state_of: Scope | None = None
    is_by_row: bool = False
    is_kept: bool = False
    default: Expression | None = None

    def make_optional(self) -> None:
        """Lets a caller leave this parameter out."""
        self.annotation, self.default = infix(self.annotation, "|", NONE), NONE


@dataclass(eq=False, slots=True)
class Member(Reference):
    """An object that a constructor makes, such as a layer with its weights."""

    scope: Scope
    path: Path
    value: Expression
    streams: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False, slots=True)
class Setting(Reference):
    """A value that becomes the constructor's argument `hint`, if instances differ in it.

    It is a plain value, a dim for its size, or the `Name` of a function.
    """

    value: Any
    hint: str


@dataclass(frozen=True, slots=True)
class WeightsPath(Reference):
    """In a constructor, the initialiser for the weights under a path."""

    path: Path
    frozen: bool


@dataclass(frozen=True, slots=True)
class OwnInitializer(Reference):
    """In a constructor, the initialiser that it was given."""


@dataclass(frozen=True, slots=True)
class StateKey(Reference):
    """The name of a layer's part of a loop's state."""

    loop: Scope
    path: Path
