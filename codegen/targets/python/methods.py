"""Writes one function of one instance as lines with final names."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from codegen.dims import Dim
from codegen.graph.nodes import Path, Scope
from codegen.targets.python.code import (
    ATOM,
    MARK,
    Code,
    Function,
    Member,
    Setting,
    StateKey,
    Statement,
    Variable,
    call,
    literal,
    stands_alone,
    walk,
)
from codegen.targets.python.constructors import Constructors
from codegen.targets.python.names import Globals, Names, Vocabulary
from codegen.targets.python.passing import fill_passed
from codegen.targets.python.repeats import Folder, index_mark, plain_indices
from codegen.targets.python.settings import Hole, Sizes

_LONGEST_PART = 150  # characters, marks included; a longer part gets its own line
_TEXT = re.compile(r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')""")
Shape = tuple[tuple[str, ...], ...]  # each dim's names, the most exact first


class Line(NamedTuple):
    depth: int
    code: str
    shape: Shape | None = None
    comment: str = ""


@dataclass
class Method:
    function: Function
    signature: str
    lines: list[Line]
    takes: list[tuple[str, Shape | None]]  # for the docstring
    gives: list[Shape | None]
    result_names: list[str]


@dataclass
class MethodWriter:
    code: Code
    sizes: Sizes
    constructors: Constructors
    vocabulary: Vocabulary
    globals: Globals
    function: Function

    def write(self) -> Method:
        function = self.function
        self.owner, self._folder = function.scope, Folder(self.code)
        self._shapes: dict[tuple[int, ...], Shape] = {}
        statements = list(function.statements)
        if function.results:
            text = f"return {', '.join(map(str, function.results))}"
            statements.append(Statement(self.owner, (), [], text, is_effect=True))
            if (
                len(function.results) == 1
                and statements[-2].targets == function.results
            ):
                statements[-2].is_part, statements[-1].comment = True, "result"
        statements = self._inline(self.code.without_dead(self._finish(statements)))
        fill_passed(self.code, statements)
        self._name_variables(statements)
        typed = [f"{self._names[p]}: {p.annotation}" for p in function.parameters]
        results = [result.annotation for result in function.results] or ["None"]
        returns = f"tuple[{', '.join(results)}]" if results[1:] else results[0]
        return Method(
            function,
            function.signature or f"({', '.join(['self', *typed])}) -> {returns}",
            self._lines(statements, 0),
            [
                (self._names[p], self._shape(p))
                for p in function.parameters
                if self.owner in p.arguments
            ],
            [self._shape(result) for result in function.results],
            [self._wishes(r, self.owner.path)[0] for r in function.results if r.paths],
        )

    def _finish(self, statements: list[Statement]) -> list[Statement]:
        """Fills in all but the variables, and folds the repeats."""
        finished = []
        for statement in statements:
            if statement.call:
                statement.text = self._call(statement.call)
            else:
                statement.text = MARK.sub(self._resolve, statement.text)
            if statement.body is not None:
                statement.body = self._finish(statement.body)
            if statement.repeat and statement.body is not None:
                statement.body = self._inline(statement.body, set(statement.targets))
                access = self.constructors.access(statement.repeat, self.owner)
                spec = statement.repeat.spec
                item = (spec.class_name or "") if spec else ""
                finished += self._folder.fold(statement, access, item)
            else:
                finished.append(statement)
        return finished

    def _resolve(self, match: re.Match[str]) -> str:
        reference = self.code.references[int(match[1])]
        if isinstance(reference, Member):
            return str(self.constructors.access(reference, self.owner))
        if isinstance(reference, StateKey):
            return literal(
                ".".join(reference.path[self._state_depth(reference.loop) :])
            )
        if isinstance(reference, Setting):
            text = self.sizes.write(reference, self.owner, None)
            # Any other value is a literal, but a dim may be written as its arithmetic.
            is_formula = isinstance(reference.value, Dim) and " " in text
            is_safe = not is_formula or stands_alone(match.string, *match.span())
            return text if is_safe else f"({text})"
        return match[0]

    def _state_depth(self, loop: Scope) -> int:
        """How much of a path the state that this function holds already stands for."""
        return max(len(loop.path), len(self.owner.path))

    def _call(self, callee: Function) -> str:
        arguments = []
        for parameter in callee.parameters:
            text = str(parameter)
            if parameter.state_of:
                depth, holder = (
                    self._state_depth(parameter.state_of),
                    callee.scope.parent,
                )
                path = callee.scope.path[depth:]
                if holder and holder.kind == "repeat":
                    text += f" / {literal('.'.join(path[:-1]))} / {index_mark(holder, path[-1])}"
                else:
                    text += f" / {literal('.'.join(path))}"
            arguments.append(text)
        instance = self.constructors.access(callee.scope, self.owner)
        return call(
            instance if callee.name == "__call__" else f"{instance}.{callee.name}",
            *arguments,
        )

    def _inline(
        self, statements: list[Statement], kept: set[Variable] | None = None
    ) -> list[Statement]:
        """Writes each part of an expression into the one statement that uses it."""
        readings = Counter(v for s in statements for v in self.code.uses(s))
        at_top = {v for s in statements if s.body is None for v in self.code.uses(s)}
        parts: dict[Variable, Statement] = {}

        def expand(match: re.Match[str]) -> str:
            variable = self.code.references[int(match[1])]
            if not isinstance(variable, Variable) or variable not in parts:
                return match[0]
            part = parts[variable]
            is_safe = (
                variable.precedence == ATOM or part.call is not None or match[2] == "="
            )
            if not match[2]:
                is_safe = is_safe or stands_alone(match.string, *match.span())
            return part.text if is_safe else f"({part.text})"

        result = []
        for statement in statements:
            if statement.body is not None and statement.text.startswith("def "):
                self._return_directly(statement.body)
                statement.body = self._inline(statement.body)
            statement.text = MARK.sub(expand, statement.text)
            (target,) = statement.targets if len(statement.targets) == 1 else (None,)
            is_short = (
                len(statement.text) <= _LONGEST_PART or statement is statements[-2:][0]
            )
            if (
                statement.is_part
                and target is not None
                and readings[target] == 1
                and target in at_top
                and target not in (kept or ())
                and is_short
                and not (statement.is_effect and statement is not statements[-2:][0])
                and statement.body is None
            ):
                parts[target] = statement
            else:
                result.append(statement)
        return result

    def _return_directly(self, body: list[Statement]) -> None:
        """Makes `return f(x)` of `y = f(x)` and `return y`."""
        if len(body) > 1 and len(body[-2].targets) == 1:
            body[-2].is_part |= body[-1].text == f"return {body[-2].targets[0]}"

    def _name_variables(self, statements: list[Statement]) -> None:
        # A local variable must not hide a global that the method reads.
        names = Names(self.vocabulary.globals, self.globals)
        self._names: dict[Variable, str] = {}
        homes: dict[Variable, Path] = {}
        for statement in walk(statements):
            for inner in (
                walk(statement.body or []) if statement.text.startswith("def ") else ()
            ):
                homes.update(dict.fromkeys(inner.targets, statement.path))
        parameters = self.function.parameters
        own = [(v, s) for s in walk(statements) for v in (*s.binds, *s.targets)]
        self._read = {
            v for s in walk(statements) for v in self.code.variables_in(s.text)
        }
        bound = {v for statement in walk(statements) for v in statement.binds}
        for variable in (*parameters, *(variable for variable, _ in own)):
            # An input's name is fixed only where the caller passes it.
            is_free = self.owner.parent is not None or variable in bound
            if variable.fixed in self.globals.parameters and is_free:
                variable.paths = variable.paths or [(variable.fixed,)]
            elif variable.fixed:
                self._names[variable] = names.claim(variable.fixed)
        for variable in parameters:
            if variable not in self._names:
                argument = variable.arguments.get(self.owner)
                wishes = (
                    [argument[1]]
                    if argument
                    else self._wishes(variable, self.owner.path)
                )
                self._names[variable] = names.take(*wishes)
        # Nothing reads the variables of a `for` after it, so all loops can share them.
        of_loops: dict[tuple[str, str], str] = {}
        # Layers get their names first, and then the parts and the helpers.
        for variable, statement in sorted(
            own, key=lambda pair: pair[0].dims is None or pair[1].is_part
        ):
            if statement.text.startswith("for ") and variable in statement.binds:
                wishes = self._wishes(variable, self.owner.path)
                role = (variable.paths[0][0], variable.paths[-1][-1])
                of_loops[role] = of_loops.get(role) or names.take(*wishes)
                self._names[variable] = of_loops[role]
            elif variable not in self._names:
                inside = (
                    self._wishes(variable, homes[variable])[:1]
                    if variable in homes
                    else []
                )
                self._names[variable] = names.take(
                    *inside, *self._wishes(variable, self.owner.path)
                )

    def _wishes(self, variable: Variable, home: Path) -> list[str]:
        candidates = []
        for path in variable.paths:
            shared = 0
            while (
                shared < min(len(home), len(path) - 1) and path[shared] == home[shared]
            ):
                shared += 1
            short = path[shared:]
            while len(short) > 1 and short[-1] == "output":
                short = short[:-1]
            candidates.append((shared < len(home), len(short), "_".join(short)))
        candidates.sort(key=lambda candidate: candidate[:2])
        return [name for _, _, name in candidates]

    def _lines(self, statements: list[Statement], depth: int) -> list[Line]:
        lines = []
        for statement in statements:
            if self.owner.parent is None:
                text = self.globals.unhidden(statement.text)
            else:
                text = self._with_open_activations(statement.text)
            text = plain_indices(MARK.sub(self._name_of, text))
            shape = None
            if statement.body is None and statement.targets:
                names = [
                    self._names[t] if t in self._read else "_"
                    for t in statement.targets
                ]
                text = text if set(names) == {"_"} else f"{', '.join(names)} = {text}"
                shape = (
                    self._shape(statement.targets[0])
                    if statement.comment != "-"
                    else None
                )
            elif statement.comment == "result":
                shape = self._shape(self.function.results[0])
            comment = (
                statement.comment if statement.comment not in ("-", "result") else ""
            )
            lines.append(Line(depth, text, shape, comment))
            lines += self._lines(statement.body or [], depth + 1)
        return lines

    def _with_open_activations(self, code: str) -> str:
        if not self.vocabulary.activations.search(code):
            return code
        pieces = _TEXT.split(code)  # every second one is a text, which stays as it is
        pieces[::2] = [
            self.vocabulary.activations.sub(_as_hole, p) for p in pieces[::2]
        ]
        return "".join(pieces)

    def _name_of(self, match: re.Match[str]) -> str:
        variable = self.code.references[int(match[1])]
        assert isinstance(variable, Variable)
        return self._names[variable]

    def _shape(self, variable: Variable) -> Shape | None:
        if variable.dims is None:
            return None
        key = tuple(map(id, variable.dims))  # equal dims may have different paths
        if key not in self._shapes:
            shape = tuple(self.sizes.shown(dim, self.owner) for dim in variable.dims)
            self._shapes[key] = shape
        return self._shapes[key]


def _as_hole(activation: re.Match[str]) -> str:
    return str(Hole("activation", "typing.Callable", activation[0]))
