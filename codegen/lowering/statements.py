"""Statements, which remember the layer that they come from."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from codegen.ir.nodes import Path, Scope
from codegen.lowering.references import Variable
from codegen.planning.program import Phase
from codegen.pycode.build import call
from codegen.pycode.tree import Call, Expression, Name


class Origin(NamedTuple):
    """A layer, and for each loop around it whether the code runs before or after that."""

    scope: Scope
    path: Path
    phase: Phase = ()


@dataclass(eq=False)
class Statement:
    """What all kinds of statement have, so that most passes need not tell them apart.

    Attributes:
        targets: The variables that it gives to the statements after it.
        binds: Those that it gives to its bodies.
        is_effect: Whether it is kept though nothing reads its targets.
        after: Effects that it must follow.
        changes: What it has side effects on, if other statements have too.
        shown: The variable whose dims its comment shows.
    """

    origin: Origin
    value: Expression
    targets: list[Variable] = field(default_factory=list)
    binds: list[Variable] = field(default_factory=list)
    bodies: list[list[Statement]] = field(default_factory=list)
    is_effect: bool = False
    after: list[Statement] = field(default_factory=list)
    changes: frozenset[Hashable] = frozenset()
    shown: Variable | None = None

    @property
    def variables(self) -> list[Variable]:
        """Those in `value`, once for each reading."""
        return [r for r in self.value.references if isinstance(r, Variable)]

    @property
    def captured(self) -> list[Variable]:
        """The variables from outside that its bodies read, once for each reading."""
        inner = [statement for body in self.bodies for statement in body]
        own = {*self.binds, *self.targets, *(t for s in inner for t in s.targets)}
        return [v for statement in inner for v in statement.uses if v not in own]

    @property
    def uses(self) -> list[Variable]:
        if self.bodies:
            return self.captured + self.variables
        return [variable for variable in self.variables if variable not in self.binds]


@dataclass(eq=False)
class Assign(Statement):
    """`targets = value`, or only `value`. A part may move into the one place that reads it."""

    is_part: bool = False


@dataclass(eq=False)
class Store(Statement):
    """`place = content`, where `value` is the `Pair` of these."""

    is_effect: bool = True


@dataclass(eq=False)
class Return(Statement):
    is_effect: bool = True


@dataclass(eq=False)
class Comment(Statement):
    """`value` is an `Atom` with one line of text."""

    is_effect: bool = True


@dataclass(eq=False)
class Define(Statement):
    """An inner function: its one target is its name, and `value` its result's type.

    `passed` are variables from outside that it takes as parameters, after its `binds`.
    """

    passed: list[Variable] = field(default_factory=list)


@dataclass(eq=False)
class For(Statement):
    """`for binds in value:`"""


@dataclass(eq=False)
class ForSteps(For):
    """The `for` that a dialect makes of a `Loop`."""


@dataclass(eq=False)
class If(Statement):
    """`if value:`, with a second body for `else:`. Each body assigns the targets."""


@dataclass(eq=False)
class Loop(Statement):
    """A loop of the spec, which the dialect turns into the statements above.

    Its body is one step, and ends with a `Return`. `value` calls the building block that
    takes the steps.

    Attributes:
        returns: The type of what a step returns.
        stacked: What a step returns to be stacked, by name. A search stacks nothing.
        dtypes: A dict with the dtypes of those.
        ends: What a step returns besides: the rows that end with it.
        shrinks: Whether rows leave the batch as they finish.
    """

    value: Call
    returns: Expression = field(kw_only=True)
    stacked: dict[str, Expression] | None = None
    dtypes: Expression | None = None
    ends: Expression | None = None
    shrinks: bool = False

    @property
    def by_row(self) -> list[Variable]:
        """What a step reads from outside, and needs without the rows that have left."""
        return [v for v in dict.fromkeys(self.captured) if v.is_by_row and self.shrinks]


@dataclass(eq=False)
class Condition(Statement):
    """A `cond` of the spec, which the dialect turns into the statements above.

    Each of its two bodies ends with a `Return` of the targets.

    Attributes:
        sides: Where the bodies come from.
        is_on_tensor: Whether `value` is a tensor, rather than a Python bool.
        may_run_both: Whether a compiled graph runs both sides, and then picks.
        is_for_xla: Whether the code is rendered for such a graph alone.
    """

    sides: list[Origin] = field(default_factory=list)
    is_on_tensor: bool = True
    may_run_both: bool = False
    is_for_xla: bool = False

    def as_call(
        self, function: str, tensor: Expression, **keywords: object
    ) -> list[Statement]:
        """An inner function for each side, and `function(value, then, otherwise)`.

        `tensor` is the framework's type of one.
        """
        results = self.targets
        returns = Name("tuple") if results[1:] else tensor
        definitions = [
            Define(side, returns, [Variable([(*side.path, "branch")])], bodies=[body])
            for side, body in zip(self.sides, self.bodies, strict=True)
        ]
        code = call(
            function, self.value, *(side.targets[0] for side in definitions), **keywords
        )
        shown = None if results[1:] else results[0]
        return [*definitions, Assign(self.origin, code, results, shown=shown)]

    def as_if(self) -> If:
        """A plain `if` and `else`, whose bodies assign the targets."""
        bodies = []
        for *body, last in self.bodies:
            result = Assign(last.origin, last.value, self.targets)
            if body and [result.value] == body[-1].targets:
                result.value = body.pop().value
            result.shown = None if self.targets[1:] else self.targets[0]
            bodies.append([*body, result])
        return If(self.origin, self.value, bodies=bodies)


@dataclass(eq=False)
class Function:
    """A method of one instance.

    Attributes:
        label: The name that it would like to have, and `name` the one that it gets.
        returns: The type of its result. Only a method of the model has that.
        positional: How many of that one's parameters come before its keywords.
        is_for_stream: Whether it is one of those that `--stream` adds to the model.
    """

    scope: Scope
    label: str
    statements: list[Statement]
    parameters: list[Variable] = field(default_factory=list)
    results: list[Variable] = field(default_factory=list)
    returns: Expression | None = None
    name: str = ""
    doc: str = ""
    positional: int = 0
    is_for_stream: bool = False


def is_part(statement: Statement) -> bool:
    return isinstance(statement, Assign) and statement.is_part


def walk(statements: Iterable[Statement]) -> Iterator[Statement]:
    for statement in statements:
        yield statement
        for body in statement.bodies:
            yield from walk(body)
