"""The typed spec: what a file says, with positions, before any name is resolved.

Nodes compare by identity, so that a very long expression is never walked by accident.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from codegen.diagnostics import Diagnostic, Position


@dataclass(frozen=True, eq=False)
class Expr:
    """`quoted` is its text, if it is all of a YAML scalar in quotes or in a block."""

    position: Position
    quoted: str | None = field(default=None, kw_only=True)


@dataclass(frozen=True, eq=False)
class Constant(Expr):
    """A number, `true`, `false`, `null`, or text in quotes inside an expression."""

    value: bool | int | float | str | None


@dataclass(frozen=True, eq=False)
class Name(Expr):
    """`x`, `encoder.3.norm`, `prev:h` or `base:base:x`."""

    parts: tuple[str, ...]
    prev: bool = False
    base: int = 0  # how many times `base:` stands before it

    @cached_property
    def is_plain(self) -> bool:
        return len(self.parts) == 1 and not self.prev and not self.base

    def __str__(self) -> str:
        return "prev:" * self.prev + "base:" * self.base + ".".join(self.parts)


@dataclass(frozen=True, eq=False)
class Operation(Expr):
    """An operator with one operand (`-`, `not`) or two. It stands at the operator."""

    operator: str
    operands: tuple[Expr, ...]


@dataclass(frozen=True, eq=False)
class Call(Expr):
    function: str
    arguments: tuple[Expr, ...]
    keywords: Mapping[str, Entry]


@dataclass(frozen=True, eq=False)
class ListExpr(Expr):
    """A YAML sequence, or brackets inside an expression."""

    items: tuple[Expr, ...]


@dataclass(frozen=True, eq=False)
class MappingExpr(Expr):
    """A YAML mapping where a value stands."""

    entries: Mapping[str, Entry]


@dataclass(frozen=True, eq=False)
class Unparsed(Expr):
    """A scalar that is no expression. That is a mistake only where text is not due."""

    text: str
    problem: Diagnostic


def parts_of(expr: Expr) -> Iterator[Expr]:
    """An expression and all that it is made of."""
    pending = [expr]
    while pending:
        yield (part := pending.pop())
        if isinstance(part, Operation):
            pending += part.operands
        elif isinstance(part, ListExpr):
            pending += part.items
        elif isinstance(part, Call):
            pending += [*part.arguments, *(e.value for e in part.keywords.values())]


@dataclass(frozen=True, eq=False)
class Entry:
    """`name: value`. It stands at the name."""

    name: str
    position: Position
    value: Expr
    text: str | None = None  # the value as it was written, if it is a YAML scalar


@dataclass(frozen=True, eq=False)
class LayerSpec:
    """A layer. One written as an expression has the class `eval` and the option `expr`."""

    name: str
    position: Position
    class_name: str | None  # None if the layer is malformed, which has been reported
    class_position: Position
    options: Mapping[str, Entry]  # all but `class`, `description` and the networks
    networks: Mapping[str, NetworkSpec] = field(default_factory=dict)
    description: str = ""


@dataclass(frozen=True, eq=False)
class NetworkSpec:
    """The layers under a `network`, `then` or `else` key. It stands at that key."""

    position: Position
    layers: Mapping[str, LayerSpec]


@dataclass(frozen=True, eq=False)
class ModuleSpec:
    name: str
    position: Position
    inputs: Mapping[str, Position]  # in their order
    params: Mapping[str, Entry]
    dims: Mapping[str, Entry]
    network: NetworkSpec
    description: str = ""


@dataclass(frozen=True, eq=False)
class InputSpec:
    name: str
    position: Position
    shape: tuple[Expr, ...] | None  # None if it is malformed, which has been reported
    dtype: str  # float32, int32, int64 or bool
    sparse: Expr | None = None
    description: str = ""


@dataclass(frozen=True, eq=False)
class Spec:
    """A whole spec, with its includes merged in and its overrides applied."""

    position: Position
    params: Mapping[str, Entry]
    dims: Mapping[str, Entry]
    inputs: Mapping[str, InputSpec]
    modules: Mapping[str, ModuleSpec]
    network: NetworkSpec
    outputs: Mapping[str, Entry]  # a listed name `x` is the entry `x: x`
    losses: Mapping[str, LayerSpec]
    description: str = ""
    problems: tuple[Diagnostic, ...] = ()  # mistakes that left the rest readable
    overrides: Mapping[str, str] = field(default_factory=dict)  # as `--set` takes them
    initializers: str = "netgen"  # whose defaults the first weights follow
