"""Writes the parts of an expression into the statement that reads them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container

from codegen.emit.liveness import closed_bodies
from codegen.lowering.references import Variable
from codegen.lowering.statements import Assign, Return, Statement, is_part
from codegen.pycode.tree import Expression, Reference

_LONGEST_PART = 150  # characters; a longer part gets its own line
_USUAL_NAME = "name_"  # stands in for the names, which are not known yet


def inline(
    statements: list[Statement], kept: Container[Variable] = ()
) -> list[Statement]:
    """`kept` are read elsewhere too. No part moves into a body, which may run often."""
    readings = Counter(v for statement in statements for v in statement.uses)
    at_top = {v for statement in statements for v in statement.variables}
    parts: dict[Reference, Expression] = {}
    result = []
    for statement in statements:
        for body in closed_bodies(statement):
            body[:] = inline(body)
        if any(reference in parts for reference in statement.variables):
            statement.value = statement.value.filled(lambda r: parts.pop(r, r))
        if _may_move(statement, is_next_to_last=statements[-2:][0] is statement):
            (target,) = statement.targets
            if readings[target] == 1 and target in at_top and target not in kept:
                parts[target] = statement.value
                continue
        result.append(statement)
    return result


def _may_move(statement: Statement, is_next_to_last: bool) -> bool:
    if not is_part(statement):
        return False
    if is_next_to_last:
        return True
    length = len(statement.value.text(lambda _: _USUAL_NAME))
    return length <= _LONGEST_PART and not statement.is_effect


def return_directly(statements: list[Statement]) -> None:
    """Makes `return f(x)` of `y = f(x)` and `return y`."""
    for statement in statements:
        for body in statement.bodies:
            return_directly(body)
    match statements[-2:]:
        case [Assign(targets=[result], value=value), Return() as last]:
            if last.value is result:
                last.value = value
                del statements[-2]
