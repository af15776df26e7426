"""Keeps side effects in their order while statements are grouped and inlined."""

from __future__ import annotations

from collections.abc import Hashable

from codegen.lowering.statements import Assign, Statement


def chain_effects(statements: list[Statement]) -> set[Hashable]:
    """Ties each statement to the last one before it that `changes` the same thing.

    Gives all that they change.
    """
    last: dict[Hashable, Statement] = {}
    for statement in statements:
        for body in statement.bodies:
            statement.changes |= chain_effects(body)
        if not statement.changes:
            continue
        if isinstance(statement, Assign):
            statement.is_part = False
        earlier = [other for what, other in last.items() if what in statement.changes]
        statement.after = [*statement.after, *earlier]
        last.update(dict.fromkeys(statement.changes, statement))
    return set(last)
