"""Moves what the model's methods have in common into methods of its own."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from codegen.emit.effects import chain_effects
from codegen.emit.grouping import Invoke
from codegen.emit.local_names import wishes
from codegen.emit.numbering import Numbering, is_prologue
from codegen.lowering.references import Variable
from codegen.lowering.statements import (
    Comment,
    Function,
    Loop,
    Origin,
    Return,
    Statement,
    is_part,
    walk,
)
from codegen.pycode.build import tree

_FEWEST_LINES = 3  # for fewer, a call and a signature would be the longer read


def share(methods: Sequence[Function], main_method: str) -> list[Function]:
    """Changes the methods, and gives the new ones: for all, and for the closest two."""
    if len(methods) < 2:
        return []
    numbering, order = Numbering(), sorted(methods, key=_stacked_count, reverse=True)
    for method in order:
        chain_effects(method.statements)
        numbering.add(method)
    titles = {m: main_method if m.label == "__call__" else m.label for m in methods}
    made = [_extract(order, numbering, titles)]
    if len(methods) > 2:
        pairs = itertools.combinations(order, 2)
        closest = max(pairs, key=lambda pair: _count_lines(_common(pair, numbering)))
        made.append(_extract(closest, numbering, titles))
    return [function for function in reversed(made) if function]


def _stacked_count(method: Function) -> int:
    loops = (s for s in method.statements if isinstance(s, Loop))
    return sum(len(loop.stacked or ()) for loop in loops)


def _count_lines(statements: list[Statement]) -> int:
    """How many lines of layers they are."""
    own = (s for s in statements if not is_prologue(s) and not isinstance(s, Comment))
    return sum(not is_part(statement) for statement in walk(own))


def _common(methods: Sequence[Function], numbering: Numbering) -> list[Statement]:
    """The statements of the first method that all the others have too."""
    counts = [_by_number(method, numbering) for method in methods]
    read: set[Variable] = set()
    common = []
    for statement in reversed(methods[0].statements):
        number = numbering.of[statement]
        if isinstance(statement, Return) or not all(number in own for own in counts):
            continue
        if is_part(statement) and read.isdisjoint(statement.targets):
            continue  # it stays with the line that it is a part of
        common.append(statement)
        read.update(statement.uses)
    return common[::-1]


def _by_number(method: Function, numbering: Numbering) -> dict[int, Statement]:
    return {numbering.of[statement]: statement for statement in method.statements}


def _extract(
    methods: Sequence[Function], numbering: Numbering, titles: dict[Function, str]
) -> Function | None:
    common = _common(methods, numbering)
    if _count_lines(common) < _FEWEST_LINES:
        return None
    numbers = {numbering.of[statement] for statement in common}
    defined = dict.fromkeys(target for s in common for target in s.targets)
    used = dict.fromkeys(variable for s in common for variable in s.uses)
    needed = {
        numbering.of[variable]
        for method in methods
        for statement in method.statements
        if numbering.of[statement] not in numbers
        for variable in statement.uses
    }
    parameters = [variable for variable in used if variable not in defined]
    parameters.sort(key=lambda variable: _place(variable, methods[0]))
    results = [variable for variable in defined if numbering.of[variable] in needed]
    main = _main_result(common)
    results.sort(key=lambda variable: variable is not main)
    names = [f"`{title}`" for method, title in titles.items() if method in methods]
    label = f"_up_to_{wishes(main, ())[0]}"
    function = Function(methods[0].scope, label, common, parameters, results)
    function.doc = f"What {', '.join(names[:-1])} and {names[-1]} share."
    number = -1 - len(numbering.of)  # which nothing else has
    for method in methods:
        numbering.of[_call_instead(method, function, numbers, numbering)] = number
    return function


def _place(variable: Variable, method: Function) -> tuple[bool, int]:
    """The inputs keep their order, and the mode comes last."""
    given = method.parameters
    is_mode = variable.fixed == "training"
    return is_mode, given.index(variable) if variable in given else len(given)


def _main_result(statements: list[Statement]) -> Variable:
    """The last tensor that a layer gives."""
    targets = [
        t for s in statements if not is_prologue(s) for t in s.targets if t.paths
    ]
    tensors = [target for target in targets if target.dims is not None] or targets
    return tensors[-1]


def _call_instead(
    method: Function, function: Function, numbers: set[int], numbering: Numbering
) -> Invoke:
    """Puts a call of `function` in the place of the statements with these numbers."""
    variables = (*method.parameters, *(t for s in method.statements for t in s.targets))
    own = {numbering.of[variable]: variable for variable in variables}
    arguments = [own[numbering.of[variable]] for variable in function.parameters]
    results = [own[numbering.of[variable]] for variable in function.results]
    call = Invoke(
        Origin(method.scope, ("",)), tree(arguments), results, callee=function
    )
    call.is_effect = True
    before: list[Statement] = []
    after: list[Statement] = []
    late = set(results)
    for statement in method.statements:
        if numbering.of[statement] in numbers:
            continue
        if is_prologue(statement) and late.isdisjoint(statement.uses):
            before.append(statement)
        else:
            after.append(statement)
            late.update(statement.targets)
    method.statements = [*before, call, *after]
    return call
