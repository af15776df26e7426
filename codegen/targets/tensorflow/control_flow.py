"""Loops and conditions as inner functions, which a graph can hold."""

from __future__ import annotations

from codegen.lowering.references import Variable
from codegen.lowering.statements import Assign, Condition, Define, Loop, Statement
from codegen.pycode.build import call
from codegen.pycode.tree import Name


def write_loop(loop: Loop) -> list[Statement]:
    step = Variable([(*loop.origin.path, "step")])
    definition = Define(
        loop.origin, loop.returns, [step], loop.binds, loop.bodies, passed=loop.by_row
    )
    run = loop.value
    dtypes = [] if loop.dtypes is None else [loop.dtypes]
    by_row = definition.passed if loop.shrinks else None
    code = call(
        run.function, step, *run.arguments, *dtypes, **run.keywords, by_row=by_row
    )
    return [definition, Assign(loop.origin, code, loop.targets)]


def write_condition(condition: Condition) -> list[Statement]:
    if not condition.is_on_tensor:
        return [condition.as_if()]
    return condition.as_call("tf.cond", Name("tf.Tensor"))
