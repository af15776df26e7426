"""Loops and conditions as inner functions, which a graph can hold."""

from __future__ import annotations

from collections.abc import Iterable

from codegen.ir.nodes import Node
from codegen.layers.recurrent import LSTM_EXTENSIONS, gru, lstm, rnn
from codegen.lowering.references import Variable
from codegen.lowering.statements import Assign, Condition, Define, Loop, Statement
from codegen.pycode.build import call
from codegen.pycode.tree import Name

MOST_AXES = 5
_TENSOR = Name("tf.Tensor")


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


def may_run_both_sides(cond: Node, inside: Iterable[Node]) -> bool:
    """XLA cannot compile the gradient of a `tf.cond` around a loop.

    Nor around the reshapes for tensors with too many axes, whose sizes it loses.
    """
    return any(
        node.traits.opens == "loop"
        or _is_scanned(node)
        or len(node.type.dims) > MOST_AXES
        for node in inside
    )


def _is_scanned(node: Node) -> bool:
    """The plain LSTM has a gradient of its own, which XLA takes."""
    if node.op is not lstm:
        return node.op in (gru, rnn)
    variants = {"nonlinearity", *LSTM_EXTENSIONS} - {"recurrent_weight_dropout"}
    return any(node.options[name] != lstm.defaults[name] for name in variants)


def write_condition(condition: Condition) -> list[Statement]:
    if not condition.is_on_tensor:
        return [condition.as_if()]
    if not condition.may_run_both:
        return condition.as_call("tf.cond", _TENSOR)
    return condition.as_call("either", _TENSOR, for_xla=condition.is_for_xla or None)
