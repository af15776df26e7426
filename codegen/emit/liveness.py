"""Drops the statements that nothing reads."""

from __future__ import annotations

from codegen.lowering.references import Variable
from codegen.lowering.statements import Return, Statement


def closed_bodies(statement: Statement) -> list[list[Statement]]:
    """The bodies of which only the result is read outside, as with a function."""
    return [body for body in statement.bodies if isinstance(body[-1], Return)]


def without_dead(statements: list[Statement]) -> list[Statement]:
    needed: set[Variable] = set()
    kept = []
    for statement in reversed(statements):
        needed.update(target for target in statement.targets if target.is_kept)
        if statement.is_effect or not needed.isdisjoint(statement.targets):
            for body in closed_bodies(statement):
                body[:] = without_dead(body)
            needed.update(statement.uses)
            kept.append(statement)
    return kept[::-1]
