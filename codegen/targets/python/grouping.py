"""Gathers the statements of each module instance into a method, and calls it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable

from codegen.graph.nodes import Path, Scope
from codegen.graph.order import post_order
from codegen.targets.python.code import (
    CLASS_KINDS,
    Code,
    Function,
    Statement,
    Variable,
    walk,
)
from codegen.targets.python.effects import chain_effects

_LAST = 10**6  # the place of parameters that no input of the module names


class Grouping:
    """Splits the model's methods. `functions` holds those of each instance."""

    def __init__(self, code: Code) -> None:
        self.code = code
        self.functions: dict[Scope, list[Function]] = defaultdict(list)

    def add_method(self, function: Function) -> None:
        statements = self.code.without_dead(function.statements)
        chain_effects(self.code, statements)
        known = {scope: len(found) for scope, found in self.functions.items()}
        function.statements = self._group(
            statements, function.scope, set(), frozenset()
        )
        for scope, found in self.functions.items():
            _label(found[known.get(scope, 0) :], function.label)
        self.functions[function.scope].append(function)

    def _group(
        self,
        statements: list[Statement],
        owner: Scope,
        needed: set[Variable],
        opened: frozenset[Scope],
    ) -> list[Statement]:
        if all(s.scope is owner and s.body is None for s in statements):
            return statements  # nothing to gather, as in most modules
        while True:
            groups, tangled = self._ordered_groups(statements, owner, opened)
            if not tangled:
                break
            # Values go out of these and back in, so their lines stay in the caller.
            opened |= tangled
        outside: dict[Variable, set[int]] = defaultdict(set)
        for index, (_, members) in enumerate(groups):
            for statement in members:
                for variable in self.code.uses(statement):
                    outside[variable].add(index)
        result = []
        for index, (unit, members) in enumerate(groups):
            defined = [target for statement in members for target in statement.targets]
            results = [v for v in defined if v in needed or outside[v] - {index}]
            if unit is None:
                (statement,) = members
                if statement.body is not None:
                    statement.body = self._group(statement.body, owner, set(), opened)
                result.append(statement)
            elif unit.kind == "repeat":
                body = self._group(members, owner, set(results), opened | {unit})
                result.append(_like(members, unit, results, "", body=body, repeat=unit))
            else:
                result.append(self._call(unit, members, results, set(defined)))
        return result

    def _ordered_groups(
        self, statements: list[Statement], owner: Scope, opened: frozenset[Scope]
    ) -> tuple[list[tuple[Scope | None, list[Statement]]], set[Scope]]:
        units: dict[Scope, Scope | None] = {}
        key_of: dict[Statement | Variable, Hashable] = {}
        groups: dict[Hashable, tuple[Scope | None, list[Statement]]] = {}
        for statement in statements:
            if statement.scope not in units:
                units[statement.scope] = _unit(statement.scope, owner, opened)
            unit = units[statement.scope]
            key: Hashable = statement
            if unit is not None:
                key = (unit, _phase_around(statement, unit))
            # A group stands where its last statement stood.
            groups[key] = groups.pop(key, (unit, []))
            groups[key][1].append(statement)
            key_of[statement] = key
            key_of.update((target, key) for target in statement.targets)

        def before(key: Hashable) -> list[Hashable]:
            members = groups[key][1]
            earlier = [x for s in members for x in (*self.code.uses(s), *s.after)]
            return [key_of[x] for x in earlier if x in key_of and key_of[x] != key]

        tangled: set[Scope] = set()

        def on_cycle(keys: list[Hashable]) -> None:
            tangled.update(unit for key in keys if (unit := groups[key][0]))

        return [groups[key] for key in post_order(groups, before, on_cycle)], tangled

    def _call(
        self,
        scope: Scope,
        members: list[Statement],
        results: list[Variable],
        defined: set[Variable],
    ) -> Statement:
        used = (variable for member in members for variable in self.code.uses(member))
        parameters = [v for v in dict.fromkeys(used) if v not in defined]
        parameters.sort(
            key=lambda v: (_place(v, scope), v.fixed == "training", bool(v.fixed))
        )
        main = _result_path(scope)
        results.sort(key=lambda v: main not in v.paths)
        phase = _phase_around(members[-1], scope)
        statements = self._group(members, scope, set(results), frozenset())
        function = Function(scope, phase[-1][1] if phase else "", statements)
        function.parameters, function.results = parameters, results
        self.functions[scope].append(function)
        text = "".join(map(str, parameters))
        return _like(members, scope, results, text, call=function)


def _like(
    members: list[Statement],
    scope: Scope,
    results: list[Variable],
    text: str,
    **traits: object,
) -> Statement:
    """One statement that stands for several."""
    assert scope.parent is not None
    is_effect = any(member.is_effect for member in members)
    statement = Statement(scope.parent, scope.path, results, text, is_effect=is_effect)
    statement.changes = statement.changes.union(*(m.changes for m in members))
    for name, value in traits.items():
        setattr(statement, name, value)
    return statement


def _unit(scope: Scope, owner: Scope, opened: frozenset[Scope]) -> Scope | None:
    """The outermost instance or `repeat` below `owner` that holds `scope`."""
    unit = None
    for outer in scope.outwards():
        if outer is owner:
            return unit
        if outer.kind in (*CLASS_KINDS, "repeat") and outer not in opened:
            unit = outer
    return None


def _phase_around(statement: Statement, unit: Scope) -> tuple[tuple[Scope, str], ...]:
    return tuple(p for p in statement.phase if len(p[0].path) < len(unit.path))


def _result_path(scope: Scope) -> Path:
    """The path of the layer that gives an instance's result."""
    name = str(len(scope.members) - 1) if scope.kind == "repeat" else "output"
    member = scope.members.get(name)
    return _result_path(member) if isinstance(member, Scope) else (*scope.path, name)


def _place(variable: Variable, scope: Scope) -> int:
    return variable.arguments.get(scope, (_LAST, ""))[0]


def _label(functions: list[Function], entry: str) -> None:
    """Names the methods that one instance has for one method of the model."""
    for function in functions:
        takes_state = any(parameter.state_of for parameter in function.parameters)
        if function.label:
            has_effects = any(s.is_effect for s in walk(function.statements))
            is_start = function.label == "before" and (takes_state or has_effects)
            function.label = "start" if is_start else f"{function.label}_loop"
            if len(functions) == 1:
                function.label = "__call__"
        else:
            function.label = "step" if takes_state or len(functions) > 1 else "__call__"
        # The name to fall back on, if the class has another method of that name.
        function.name = f"{function.label.strip('_')}_for_{entry.strip('_')}"
