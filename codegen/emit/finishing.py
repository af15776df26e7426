"""Brings the statements of one function into their final form, but for names and holes."""

from __future__ import annotations

from dataclasses import dataclass, field

from codegen.emit.constructors import Constructors
from codegen.emit.grouping import Invoke, Repeat
from codegen.emit.holes import index_in
from codegen.emit.inlining import inline, return_directly
from codegen.emit.liveness import without_dead
from codegen.emit.repeats import Folder
from codegen.emit.sizes import Sizes
from codegen.ir.nodes import Scope
from codegen.lowering.dialect import Dialect
from codegen.lowering.references import TENSOR, Member, Setting, StateKey, Variable
from codegen.lowering.statements import (
    Assign,
    Condition,
    Function,
    Loop,
    Origin,
    Return,
    Statement,
)
from codegen.pycode.build import SELF, attribute, call, joined, several, tree
from codegen.pycode.tree import Expression, Reference


@dataclass
class Finisher:
    """Works on the functions of the instance `owner`."""

    dialect: Dialect
    sizes: Sizes
    constructors: Constructors
    owner: Scope
    _folder: Folder = field(default_factory=Folder)

    def finish(self, function: Function) -> list[Statement]:
        statements = list(function.statements)
        if results := function.results:
            last = Return(Origin(self.owner, ()), several(results))
            if statements[-1].targets == results and not results[1:]:
                last.shown = results[0]
            statements.append(last)
        statements = inline(without_dead(self._folded(self._resolved(statements))))
        statements = self._in_dialect(statements)
        return_directly(statements)
        return statements

    def _resolved(self, statements: list[Statement]) -> list[Statement]:
        """With the ways to members and instances, and with settings and state keys."""
        result: list[Statement] = []
        for statement in statements:
            if isinstance(statement, Invoke):
                result.append(self._call(statement))
                continue
            statement.value = statement.value.filled(self._resolve)
            statement.bodies = list(map(self._resolved, statement.bodies))
            result.append(statement)
        return result

    def _resolve(self, reference: Reference) -> Expression:
        if isinstance(reference, Member):
            return self.constructors.access(reference, self.owner)
        if isinstance(reference, StateKey):
            return tree(".".join(reference.path[self._state_depth(reference.loop) :]))
        if isinstance(reference, Setting):
            return self.sizes.write(reference, self.owner, None)
        return reference

    def _state_depth(self, loop: Scope) -> int:
        """How much of a path the state that this function holds already stands for."""
        return max(len(loop.path), len(self.owner.path))

    def _call(self, statement: Invoke) -> Assign:
        callee, results = statement.callee, statement.targets
        is_own = callee.scope is self.owner
        function = (
            SELF if is_own else self.constructors.access(callee.scope, self.owner)
        )
        if callee.name != "__call__":
            function = attribute(function, callee.name)
        given = statement.variables
        arguments = (
            given if is_own else [self._argument(p, callee.scope) for p in given]
        )
        code = call(function, *arguments)
        # A state is no tensor that a second run could start from again.
        is_stateless = not any(variable.state_of for variable in given)
        are_tensors = results and all(x.annotation == TENSOR for x in results)
        if callee.scope.recomputes and not is_own and is_stateless and are_tensors:
            code = call("recompute", function, *arguments)
        result = Assign(statement.origin, code, results)
        result.is_effect, result.changes = statement.is_effect, statement.changes
        result.shown = None if is_own and results[1:] else next(iter(results), None)
        return result

    def _argument(self, variable: Variable, instance: Scope) -> Expression:
        """Of a state, an instance gets its own part."""
        if variable.state_of is None:
            return variable
        path = instance.path[self._state_depth(variable.state_of) :]
        holder = instance.parent
        if holder and holder.kind == "repeat":
            number = index_in(holder, path[-1])
            return joined("/", (variable, ".".join(path[:-1]), number))
        return joined("/", (variable, ".".join(path)))

    def _folded(self, statements: list[Statement]) -> list[Statement]:
        result = []
        for statement in statements:
            statement.bodies = list(map(self._folded, statement.bodies))
            if isinstance(statement, Repeat):
                statement.bodies = [inline(statement.bodies[0], set(statement.targets))]
                instances = self.constructors.list_of(statement.scope, self.owner)
                result += self._folder.fold(statement, instances)
            else:
                result.append(statement)
        return result

    def _in_dialect(self, statements: list[Statement]) -> list[Statement]:
        """With the spec's loops and conditions as the framework wants them."""
        result = []
        for statement in statements:
            statement.bodies = list(map(self._in_dialect, statement.bodies))
            if isinstance(statement, Loop):
                result += self.dialect.write_loop(statement)
            elif isinstance(statement, Condition):
                result += self.dialect.write_condition(statement)
            else:
                result.append(statement)
        return result
