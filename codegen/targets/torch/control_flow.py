"""Loops as a plain `for`, and conditions as a plain `if`."""

from __future__ import annotations

from collections.abc import Iterable

from codegen.ir.nodes import Node
from codegen.lowering.references import TENSOR, Variable
from codegen.lowering.statements import (
    Assign,
    Condition,
    ForSteps,
    Loop,
    Statement,
    walk,
)
from codegen.pycode.build import call, method
from codegen.pycode.tree import Display, Expression, Reference


def write_loop(loop: Loop) -> list[Statement]:
    """An object gives the `for` its steps, and gathers what they hand in."""
    origin, run = loop.origin, loop.value
    steps = Variable([(*origin.path, "loop" if loop.stacked is not None else "search")])
    by_row = loop.by_row if loop.shrinks else None
    new = call(run.function, *run.arguments, **run.keywords, by_row=by_row)
    cut = _cut_to_rows(loop)
    *body, last = loop.bodies[0]
    result = last.value
    if loop.ends is not None:
        assert isinstance(result, Display)
        result, ends = result.parts
        body.append(Assign(last.origin, method(steps, "end_rows", ends)))
    body.append(Assign(last.origin, method(steps, "end_step", result)))
    return [
        Assign(origin, new, [steps]),
        ForSteps(origin, steps, binds=[*loop.binds, *cut], bodies=[body]),
        Assign(origin, method(steps, "results"), loop.targets),
    ]


def _cut_to_rows(loop: Loop) -> list[Variable]:
    """Has the step read new variables for what it needs without the finished rows."""
    cut: dict[Reference, Variable] = {
        whole: Variable([(*path, "left") for path in whole.paths], whole.annotation)
        for whole in loop.by_row
    }

    def in_step(reference: Reference) -> Expression:
        return cut.get(reference, reference)

    for statement in walk(loop.bodies[0]) if cut else ():
        statement.value = statement.value.filled(in_step)
    return list(cut.values())


def may_run_both_sides(cond: Node, inside: Iterable[Node]) -> bool:
    """`torch.compile` takes no `if` on a tensor. It takes no loop either."""
    return cond.loop is None


def write_condition(condition: Condition) -> list[Statement]:
    if condition.may_run_both:
        return condition.as_call("either", TENSOR)
    return [condition.as_if()]
