"""One finished function of one instance, and its lines."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from codegen.emit.holes import Hole, blank, holes_in, with_values
from codegen.emit.local_names import name_variables, wishes
from codegen.lowering.dialect import Dialect
from codegen.lowering.references import Variable
from codegen.lowering.statements import (
    Comment,
    Define,
    For,
    Function,
    If,
    Return,
    Statement,
    Store,
    walk,
)
from codegen.pycode.build import NONE, subscript
from codegen.pycode.formatting import Line, Role
from codegen.pycode.names import Globals
from codegen.pycode.tree import Expression, Name, Pair, Reference


class Method:
    def __init__(
        self,
        function: Function,
        statements: list[Statement],
        dialect: Dialect,
        taken: Globals,
    ) -> None:
        self.function, self.statements = function, statements
        self._dialect, self._taken = dialect, taken
        everything = list(walk(statements))
        if function.scope.parent is None:
            for statement in everything:
                statement.value = taken.unhidden(statement.value)
        self.names = name_variables(function, statements, taken)
        self._read = {v for statement in everything for v in statement.variables}
        self.holes: list[Hole] = [h for s in everything for h in holes_in(s.value)]

    @property
    def result_names(self) -> list[str]:
        results, home = self.function.results, self.function.scope.path
        return [wishes(result, home)[0] for result in results if result.paths]

    def reads(self, attribute: str) -> bool:
        """Whether it reads this one of the dialect's helpers."""
        nodes = (node for s in walk(self.statements) for node in s.value.nodes())
        names = (node.dotted for node in nodes if isinstance(node, Name))
        return any(name.split(".")[:2] == ["self", attribute] for name in names)

    @cached_property
    def signature(self) -> str:
        function = self.function
        parameters = list(map(self._typed, function.parameters))
        if function.returns is not None:  # a public method takes keywords
            for place, parameter in enumerate(function.parameters):
                if parameter.default is not None:
                    parameters[place] += f" = {parameter.default.text()}"
            if parameters[function.positional :]:
                parameters.insert(function.positional, "*")
        returns = function.returns or _result_type(function.results)
        returns = self._dialect.annotation(returns)
        return f"({', '.join(['self', *parameters])}) -> {returns.text()}"

    def fill_holes(self, values: Iterable[Expression]) -> None:
        remaining = iter(values)
        for statement in walk(self.statements) if self.holes else ():
            statement.value = with_values(statement.value, remaining)

    def lines(self) -> Iterator[tuple[Line, Variable | None]]:
        """Each line, and the variable whose dims it shows."""
        return self._lines(self.statements, 0)

    def _lines(
        self, statements: list[Statement], depth: int
    ) -> Iterator[tuple[Line, Variable | None]]:
        for statement in statements:
            yield Line(depth, *self._head(statement)), statement.shown
            for place, body in enumerate(statement.bodies):
                if place:
                    yield Line(depth, Role.HEAD, "else:"), None
                yield from self._lines(body, depth + 1)

    def _head(self, statement: Statement) -> tuple[Role, str]:
        value = statement.value
        if isinstance(statement, Store):
            assert isinstance(value, Pair)
            return Role.SIMPLE, " = ".join(
                part.text(self._name) for part in value.parts
            )
        text = value.text(self._name)
        match statement:
            case Comment():
                return Role.COMMENT, f"# {text}"
            case Return():
                return Role.SIMPLE, f"return {text}"
            case If():
                return Role.HEAD, f"if {text}:"
            case For():
                return Role.HEAD, f"for {self._assigned(statement.binds)} in {text}:"
            case Define(targets=[name], binds=binds, passed=passed):
                typed = (self._typed(v, is_in_body=True) for v in (*binds, *passed))
                head = f"def {self.names[name]}({', '.join(typed)}) -> {text}:"
                return Role.FUNCTION, head
        if self._read.isdisjoint(statement.targets):
            return Role.SIMPLE, text
        return Role.SIMPLE, f"{self._assigned(statement.targets)} = {text}"

    def _assigned(self, variables: Sequence[Variable]) -> str:
        names = [self.names[v] if v in self._read else "_" for v in variables]
        return ", ".join(names) or "_"

    def _typed(self, variable: Variable, is_in_body: bool = False) -> str:
        annotation = self._dialect.annotation(variable.annotation)
        if is_in_body and self.function.scope.parent is None:
            annotation = self._taken.unhidden(annotation)
        return f"{self.names[variable]}: {annotation.text()}"

    def _name(self, reference: Reference) -> str:
        if isinstance(reference, Variable):
            return self.names[reference]
        return blank(reference)


def _result_type(results: list[Variable]) -> Expression:
    types = [result.annotation for result in results] or [NONE]
    return subscript(Name("tuple"), *types) if types[1:] else types[0]
