"""Keeps side effects in their order while statements are grouped and inlined."""

from __future__ import annotations

from collections.abc import Hashable

from codegen.targets.python.code import Code, Statement, Variable


def chain_effects(code: Code, statements: list[Statement]) -> None:
    """Ties each statement to the last one before it that `changes` the same thing."""
    _chain(code, statements, {})


def _chain(
    code: Code, statements: list[Statement], functions: dict[Variable, set[Hashable]]
) -> set[Hashable]:
    """Gives all that they change. `functions` has that for each inner function."""
    last: dict[Hashable, Statement] = {}
    for statement in statements:
        if statement.body is not None:
            if changes := _chain(code, statement.body, functions):
                functions.update(dict.fromkeys(statement.targets, changes))
            continue
        for variable in code.uses(statement) if functions else ():
            statement.changes = statement.changes.union(functions.get(variable, ()))
        if statement.changes:
            statement.is_part = False
            statement.after = [
                *statement.after,
                *(
                    earlier
                    for what, earlier in last.items()
                    if what in statement.changes
                ),
            ]
            last.update(dict.fromkeys(statement.changes, statement))
    return set(last)
