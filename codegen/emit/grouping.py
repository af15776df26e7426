"""Gathers the statements of each module instance into a method, and calls it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

from codegen.emit.effects import chain_effects
from codegen.emit.liveness import without_dead
from codegen.ir.nodes import Scope
from codegen.lowering.references import Variable
from codegen.lowering.statements import Function, Origin, Statement, walk
from codegen.ordering import post_order
from codegen.planning.program import Phase
from codegen.pycode.build import NONE, tree

_CLASS_KINDS = ("root", "module", "subnetwork")
_LAST_PLACE = 10**6  # the place of parameters that no input of the module names

Group = tuple[Scope | None, list[Statement]]


@dataclass(eq=False)
class Invoke(Statement):
    """Calls a method of an instance, whose name is still open. `value` lists its inputs."""

    callee: Function = field(kw_only=True)


@dataclass(eq=False)
class Repeat(Statement):
    """Its body is the statements of all instances of a `repeat`."""

    scope: Scope = field(kw_only=True)


def class_of(scope: Scope) -> Scope:
    """The instance whose generated class holds the layers of a scope."""
    return next(outer for outer in scope.outwards() if outer.kind in _CLASS_KINDS)


class Grouping:
    """Splits the model's methods. `functions` holds those of each instance."""

    def __init__(self) -> None:
        self.functions: dict[Scope, list[Function]] = defaultdict(list)

    def add_method(self, function: Function) -> None:
        statements = without_dead(function.statements)
        chain_effects(statements)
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
        if all(s.origin.scope is owner and not s.bodies for s in statements):
            return statements  # nothing to gather, as in most modules
        while True:
            groups, tangled = _ordered_groups(statements, owner, opened)
            if not tangled:
                break
            # Values go out of these and back in, so their lines stay in the caller.
            opened |= tangled
        readers: dict[Variable, set[int]] = defaultdict(set)
        for index, (_, members) in enumerate(groups):
            for statement in members:
                for variable in statement.uses:
                    readers[variable].add(index)
        result = []
        for index, (unit, members) in enumerate(groups):
            if unit is None:
                (statement,) = members
                for body in statement.bodies:
                    body[:] = self._group(body, owner, set(), opened)
                result.append(statement)
                continue
            defined = [target for statement in members for target in statement.targets]
            results = [
                v for v in defined if v.is_kept or v in needed or readers[v] - {index}
            ]
            if unit.kind == "repeat":
                body = self._group(members, owner, set(results), opened | {unit})
                statement = Repeat(_origin(unit), NONE, results, scope=unit)
                statement.bodies = [body]
            else:
                statement = self._call(unit, members, results, set(defined))
            statement.is_effect = any(member.is_effect for member in members)
            statement.changes = frozenset().union(*(each.changes for each in members))
            result.append(statement)
        return result

    def _call(
        self,
        scope: Scope,
        members: list[Statement],
        results: list[Variable],
        defined: set[Variable],
    ) -> Statement:
        used = (variable for member in members for variable in member.uses)
        parameters = [v for v in dict.fromkeys(used) if v not in defined]
        parameters.sort(
            key=lambda v: (_place(v, scope), v.default is not None, bool(v.fixed))
        )
        main = scope.result_path
        results.sort(key=lambda v: main not in v.paths)
        phase = _phase_around(members[-1], scope)
        statements = self._group(members, scope, set(results), frozenset())
        label = phase[-1][1] if phase else ""
        function = Function(scope, label, statements, parameters, results)
        self.functions[scope].append(function)
        return Invoke(_origin(scope), tree(parameters), results, callee=function)


def _ordered_groups(
    statements: list[Statement], owner: Scope, opened: frozenset[Scope]
) -> tuple[list[Group], set[Scope]]:
    """The statements of each instance together, and the instances that allow no order."""
    units: dict[Scope, Scope | None] = {}
    key_of: dict[Statement | Variable, Hashable] = {}
    groups: dict[Hashable, Group] = {}
    for statement in statements:
        scope = statement.origin.scope
        if scope not in units:
            units[scope] = _unit(scope, owner, opened)
        unit = units[scope]
        key = statement if unit is None else (unit, _phase_around(statement, unit))
        # A group stands where its last statement stood.
        groups[key] = groups.pop(key, (unit, []))
        groups[key][1].append(statement)
        key_of[statement] = key
        key_of.update((target, key) for target in statement.targets)

    def before(key: Hashable) -> list[Hashable]:
        earlier = [x for s in groups[key][1] for x in (*s.uses, *s.after)]
        return [key_of[x] for x in earlier if x in key_of and key_of[x] != key]

    tangled: set[Scope] = set()

    def on_cycle(keys: list[Hashable]) -> None:
        tangled.update(unit for key in keys if (unit := groups[key][0]))

    return [groups[key] for key in post_order(groups, before, on_cycle)], tangled


def _origin(unit: Scope) -> Origin:
    """That of the one statement which stands for those of an instance or a `repeat`."""
    assert unit.parent is not None
    return Origin(unit.parent, unit.path)


def _unit(scope: Scope, owner: Scope, opened: frozenset[Scope]) -> Scope | None:
    """The outermost instance or `repeat` below `owner` that holds `scope`."""
    unit = None
    for outer in scope.outwards():
        if outer is owner:
            return unit
        if outer.kind in (*_CLASS_KINDS, "repeat") and outer not in opened:
            unit = outer
    return None


def _phase_around(statement: Statement, unit: Scope) -> Phase:
    return tuple(p for p in statement.origin.phase if len(p[0].path) < len(unit.path))


def _place(variable: Variable, scope: Scope) -> int:
    return variable.arguments.get(scope, (_LAST_PLACE, ""))[0]


def _label(functions: list[Function], entry: str) -> None:
    """Names the methods that one instance has for one method of the model."""
    others = [function for function in functions if function.label != "lattice"]
    for function in functions:
        takes_state = any(parameter.state_of for parameter in function.parameters)
        if function.label == "lattice":
            function.label = "lattice" if others else "__call__"
        elif function.label:
            has_effects = any(s.is_effect for s in walk(function.statements))
            is_start = function.label == "before" and (takes_state or has_effects)
            function.label = "start" if is_start else f"{function.label}_loop"
            if len(others) == 1:
                function.label = "__call__"
        else:
            function.label = "step" if takes_state or len(others) > 1 else "__call__"
        # The name to fall back on, if the class has another method of that name.
        function.name = f"{function.label.strip('_')}_for_{entry.strip('_')}"
