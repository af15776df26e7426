"""Statements whose names are still open.

Their text holds marks in place of names. The marks are control characters, which no
text from a spec can contain, since that is always written with escapes.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any

from codegen.dims import Dim
from codegen.graph.nodes import Path, Scope

# A reference by number. "!" after it asks for brackets if its definition is inlined,
# and "=" says that none are needed.
MARK = re.compile("\x01([0-9]+)([!=]?)\x02")
_PLAIN_TEXT = re.compile("[A-Za-z0-9_.]*")
ATOM = 100  # the precedence of a name or a call
CLASS_KINDS = ("root", "module", "subnetwork")


@dataclass(eq=False, slots=True)
class Variable:
    """A local variable.

    Attributes:
        paths: The layer paths that it could be named after.
        dims: What the comment on its line shows.
        arguments: Its place and its name among the parameters of a module instance.
        fixed: The name that it must have.
        state_of: The loop whose state it is; a module gets its own part of that.
        is_passed: Whether a function with `PASSED` in its head takes it as a parameter.
    """

    paths: list[Path]
    annotation: str
    dims: tuple[Dim, ...] | None = None
    arguments: dict[Scope, tuple[int, str]] = field(default_factory=dict)
    fixed: str | None = None
    state_of: Scope | None = None
    is_passed: bool = False
    precedence: int = ATOM
    mark: str = ""

    def __str__(self) -> str:
        return self.mark


@dataclass(eq=False, slots=True)
class Member:
    """An object that a constructor makes, such as a layer with its weights."""

    scope: Scope
    path: Path
    text: str
    streams: tuple[int, ...] = ()


@dataclass(frozen=True, slots=True)
class Setting:
    """A value that becomes an argument of the constructor, if instances differ in it."""

    value: Any
    hint: str  # a name for that argument


@dataclass(frozen=True, slots=True)
class WeightsPath:
    path: Path
    frozen: bool


@dataclass(frozen=True, slots=True)
class StateKey:
    loop: Scope
    path: Path


Reference = Variable | Member | Setting | WeightsPath | StateKey


@dataclass(eq=False, slots=True)
class Statement:
    """`targets = text`, or with a `body`, the head of a `def` or a `for`.

    Attributes:
        path: The layer that it computes.
        phase: For each loop around its scope, whether it runs before or after it.
        is_part: Whether it may be written into the one statement that uses it.
        is_effect: Whether it is kept though nothing uses it.
        after: Effects that it must follow.
        changes: What it has side effects on, if other statements have too.
        binds: The variables that its head gives to its body.
    """

    scope: Scope
    path: Path
    targets: list[Variable]
    text: str
    phase: tuple[tuple[Scope, str], ...] = ()
    is_part: bool = False
    is_effect: bool = False
    after: list[Statement] = field(default_factory=list)
    changes: frozenset[Hashable] = frozenset()
    body: list[Statement] | None = None
    binds: list[Variable] = field(default_factory=list)
    call: Function | None = None
    repeat: Scope | None = None
    comment: str = ""


@dataclass(eq=False)
class Function:
    """A method of one instance. `label` is the name that it would like to have."""

    scope: Scope
    label: str
    statements: list[Statement]
    parameters: list[Variable] = field(default_factory=list)
    results: list[Variable] = field(default_factory=list)
    signature: str = ""  # for the model's own methods, whose interface is fixed
    doc: str = ""
    name: str = ""


class Code:
    """Hands out marks, and finds what they stand for."""

    def __init__(self, tensor_annotation: str) -> None:
        self._tensor_annotation = tensor_annotation
        self.references: list[Reference] = []
        self.members: list[Member] = []
        self.imports: set[str] = set()  # the modules that a `class: python` names
        self._variables: dict[str, list[Variable]] = {}

    def mark(self, reference: Reference) -> str:
        self.references.append(reference)
        return f"\x01{len(self.references) - 1}\x02"

    def variable(self, *paths: Path, **traits: Any) -> Variable:
        traits.setdefault("annotation", self._tensor_annotation)
        variable = Variable(list(paths), **traits)
        variable.mark = self.mark(variable)
        return variable

    def variables_in(self, text: str) -> list[Variable]:
        if text not in self._variables:
            found = [self.references[int(number)] for number, _ in MARK.findall(text)]
            self._variables[text] = [x for x in found if isinstance(x, Variable)]
        return self._variables[text].copy()

    def as_variable(self, text: str) -> Variable | None:
        """The variable that `text` is, if it is nothing more."""
        found = self.variables_in(text) if MARK.fullmatch(text) else []
        return found[0] if found else None

    def uses(self, statement: Statement) -> list[Variable]:
        """The variables from outside that a statement reads, once for each reading."""
        used = self.variables_in(statement.text)
        if statement.body is None:
            return used
        own = {*statement.binds, *statement.targets}
        for inner in statement.body:
            own.update(inner.targets)
            used += self.uses(inner)
        return [variable for variable in used if variable not in own]

    def without_dead(
        self, statements: list[Statement], needed: set[Variable] | None = None
    ) -> list[Statement]:
        needed, kept = set(needed or ()), []
        for statement in reversed(statements):
            if statement.is_effect or not needed.isdisjoint(statement.targets):
                if statement.body is not None and statement.text.startswith("def "):
                    statement.body = self.without_dead(statement.body)
                needed.update(self.uses(statement))
                kept.append(statement)
        return kept[::-1]


def walk(statements: list[Statement]) -> Iterator[Statement]:
    for statement in statements:
        yield statement
        yield from walk(statement.body or [])


def class_of(scope: Scope) -> Scope:
    """The instance whose generated class holds the layers of a scope."""
    while scope.kind not in CLASS_KINDS:
        assert scope.parent is not None
        scope = scope.parent
    return scope


def literal(value: Any) -> str:
    """A value as Python source, in black's style. Text stays text."""
    if isinstance(value, str):
        if _PLAIN_TEXT.fullmatch(value):
            return f'"{value}"'
        if value.count('"') > value.count("'"):
            return repr(value)
        return '"' + "".join(map(_escape, value)) + '"'
    if isinstance(value, tuple):
        return f"({', '.join(map(literal, value))}{',' * (len(value) == 1)})"
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, float) and math.isinf(value):
        return "math.inf" if value > 0 else "-math.inf"
    return (
        re.sub(r"e\+?(-?)0*", r"e\1", repr(value))
        if isinstance(value, float)
        else repr(value)
    )


def _escape(character: str) -> str:
    if character.isprintable():
        return json.dumps(character, ensure_ascii=False)[1:-1]
    return repr(character)[1:-1]


def call(function: object, *arguments: object, **keywords: object) -> str:
    """A call. A keyword whose value is None is left out."""
    named = [f"{key}={value}" for key, value in keywords.items() if value is not None]
    return f"{function}({', '.join([*map(str, arguments), *named])})"


def items(values: Any) -> str:
    return f"[{', '.join(map(str, values))}]"


def stands_alone(text: str, start: int, end: int) -> bool:
    """Whether any expression may take the place `text[start:end]` without brackets."""
    before, after = text[:start], text[end : end + 1]
    opens = not before or before.endswith(("(", "[", ", ", ": ", " = ", "return "))
    opens = opens or (
        before.endswith("=") and not before.endswith(("==", "<=", ">=", "!="))
    )
    return opens and after in ("", ")", "]", "}", ",")
