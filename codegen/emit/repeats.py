"""Folds the instances of a `repeat` into one `for`, so that depth is one number."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace

from codegen.emit.grouping import Repeat
from codegen.emit.holes import index_in
from codegen.ir.nodes import Path, Scope
from codegen.lowering.references import Variable
from codegen.lowering.statements import Assign, For, Statement
from codegen.pycode.build import call, method, several, subscript, tree
from codegen.pycode.tree import Atom, Comprehension, Expression, Name, Reference

# A variable from outside an instance, after the place of the statement that reads it.
Reading = tuple[int, Variable]


@dataclass(eq=False)
class ForInstances(For):
    """The `for` of a `repeat`. Nothing reads its `binds` after it."""


@dataclass(eq=False)
class Collect(Assign):
    """A `repeat` that only fills a list, as a comprehension over its `binds`."""


class Folder:
    """Folds the repeats of one function.

    A value that differs between instances and is read later goes into a list.
    """

    def __init__(self) -> None:
        self._elements: dict[Variable, tuple[Variable, int]] = {}

    def fold(self, group: Repeat, attribute: Expression | None) -> list[Statement]:
        """A `for` over the instances, or their statements as they are if they differ.

        `attribute` is the list of the instances, unless they hold nothing.
        """
        repeat, (statements,) = group.scope, group.bodies
        by_index: dict[str, list[Statement]] = defaultdict(list)
        for statement in statements:
            by_index[statement.origin.path[len(repeat.path)]].append(statement)
        instances = [by_index[name] for name in repeat.members]
        if len(instances) < 2 or any(statement.bodies for statement in statements):
            return statements
        in_turn = [s for instance in instances for s in instance if s.changes]
        if in_turn != [s for s in statements if s.changes]:
            return statements
        forms = {_form(instance, repeat, i) for i, instance in enumerate(instances)}
        if len(forms) > 1:
            return statements
        own = [[t for s in instance for t in s.targets] for instance in instances]
        counter = Variable([("i",), ("index",)])
        general = self._general_body(instances, own, counter)
        if general is None:
            return statements
        before, body = general
        is_one_call = (
            len(body) == 1 == len(own[-1]) and not before and not body[0].changes
        )
        lists, after = self._collect(group, own, body)
        if is_one_call and lists:
            loop = _for_each_instance(group, attribute, counter, body[:1])
            element = subscript(lists[0], len(own) - 1)
            last = Assign(
                group.origin, element, own[-1], shown=own[-1][0], is_part=True
            )
            return [_as_comprehension(loop, lists[0]), *after, last]
        before += [Assign(group.origin, tree([]), [each]) for each in lists]
        for statement in before:
            statement.is_effect = True
        for variable in own[-1]:
            variable.paths = [_without_index(path, repeat) for path in variable.paths]
        loop = _for_each_instance(group, attribute, counter, body)
        loop.targets = [*own[-1], *lists]
        return [*before, loop, *after]

    def _general_body(
        self,
        instances: list[list[Statement]],
        own: list[list[Variable]],
        counter: Variable,
    ) -> tuple[list[Statement], list[Statement]] | None:
        """What comes first, and the last instance's statements so that they serve all."""
        last = instances[-1]
        replacements: list[Expression] = []
        starts: dict[Variable, Variable] = {}
        for column in zip(*map(_readings, instances, own), strict=True):
            place, variables = column[0][0], [variable for _, variable in column]
            if len(set(variables)) == 1:
                replacements.append(variables[0])
            elif collected := self._list_of(variables):
                replacements.append(subscript(collected, counter))
            elif variables[1] in own[0]:
                slot = own[0].index(variables[1])
                carried = own[-1][slot]
                is_chain = variables[1:] == [earlier[slot] for earlier in own[:-1]]
                is_overwritten = any(carried in s.targets for s in last[:place])
                start = starts.setdefault(carried, variables[0])
                if not is_chain or is_overwritten or start is not variables[0]:
                    return None
                replacements.append(carried)
            else:
                return None

        def general(reference: Reference) -> Expression:
            is_outer = isinstance(reference, Variable) and reference not in own[-1]
            return replacements.pop(0) if is_outer else reference

        origin = last[0].origin
        return (
            [Assign(origin, start, [carried]) for carried, start in starts.items()],
            [replace(s, value=s.value.filled(general)) for s in last],
        )

    def _list_of(self, variables: list[Variable]) -> Variable | None:
        """The list from an earlier `for` that holds these, in this order."""
        elements = [self._elements.get(variable) for variable in variables]
        if elements[0] is None:
            return None
        collected = elements[0][0]
        is_whole = elements == [(collected, i) for i in range(len(variables))]
        return collected if is_whole else None

    def _collect(
        self, group: Repeat, own: list[list[Variable]], body: list[Statement]
    ) -> tuple[list[Variable], list[Statement]]:
        """Has `body` fill lists. Gives them, and the statements that take values out."""
        lists: list[Variable] = []
        after: list[Statement] = []
        read_later = set(group.targets)
        for column in zip(*own, strict=True):
            if read_later.isdisjoint(column[:-1]):
                continue
            path = _without_index(column[-1].paths[0], group.scope)
            path = path[:-1] if path[-1] == "output" else path
            inner = path[len(group.scope.path) :] or path
            names = [(*inner, "list"), (*path, "list")]
            annotation = subscript(Name("list"), column[-1].annotation)
            collected = Variable(names, annotation)
            collected.is_by_row = any(variable.is_by_row for variable in column)
            lists.append(collected)
            body.append(Assign(group.origin, method(collected, "append", column[-1])))
            for index, variable in enumerate(column):
                self._elements[variable] = (collected, index)
                if variable is not column[-1]:
                    element = subscript(collected, index)
                    after.append(
                        Assign(group.origin, element, [variable], is_part=True)
                    )
                    after[-1].shown = variable
        return lists, after


def _form(instance: list[Statement], repeat: Scope, index: int) -> tuple[object, ...]:
    """An instance's statements, without its number and the names of its variables."""
    own = (target for statement in instance for target in statement.targets)
    blanks: dict[Reference, Expression] = {
        t: Atom(f"own {n}") for n, t in enumerate(own)
    }
    blanks[index_in(repeat, index)] = Atom("own index")

    def blank(reference: Reference) -> Expression:
        other = Atom("any variable") if isinstance(reference, Variable) else reference
        return blanks.get(reference, other)

    return tuple((type(s), len(s.targets), s.value.filled(blank)) for s in instance)


def _readings(instance: list[Statement], own: list[Variable]) -> list[Reading]:
    return [
        (place, variable)
        for place, statement in enumerate(instance)
        for variable in statement.variables
        if variable not in own
    ]


def _for_each_instance(
    group: Repeat,
    attribute: Expression | None,
    counter: Variable,
    body: list[Statement],
) -> Statement:
    repeat, count = group.scope, len(group.scope.members)
    last = index_in(repeat, count - 1)
    class_name = (repeat.spec.class_name or "") if repeat.spec else ""
    instance = Variable([(class_name,), (*repeat.path, "instance")])
    counted = subscript(attribute, counter)

    def general(node: Expression) -> Expression:
        return counter if node == last else instance if node == counted else node

    for statement in body:
        statement.value = statement.value.mapped(general)
    used = {variable for statement in body for variable in statement.variables}
    binds = [variable for variable in (counter, instance) if variable in used]
    iterable = attribute
    if iterable is None or instance not in used:
        iterable = call("range", count)
    elif counter in used:
        iterable = call("enumerate", attribute)
    return ForInstances(
        group.origin, iterable, binds=binds, bodies=[body], is_effect=True
    )


def _as_comprehension(loop: Statement, target: Variable) -> Collect:
    ((statement,),) = loop.bodies
    variables = several(loop.binds or [Atom("_")])
    code = Comprehension((statement.value, variables, loop.value))
    return Collect(loop.origin, code, [target], loop.binds, is_effect=True)


def _without_index(path: Path, repeat: Scope) -> Path:
    depth = len(repeat.path)
    return repeat.path + path[depth + 1 :] if path[:depth] == repeat.path else path
