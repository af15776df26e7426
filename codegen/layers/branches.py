"""Branches: row by row, and for the whole batch."""

from __future__ import annotations

from codegen.diagnostics import Mistake
from codegen.dims import UNKNOWN, TensorType
from codegen.layers.declaration import Option, layer
from codegen.layers.kinds import TENSOR
from codegen.layers.rule import Rule

_ROW_CONDITION = Option(TENSOR, "A bool for each row, `[batch]`.")


@layer("if_else", {"cond": _ROW_CONDITION}, arity=0, opens="rows")
def if_else(rule: Rule) -> TensorType:
    """Each row goes through the network `then` or the network `else`, never both.

    `route.y` is the layer `y` of whichever ran, with the rows in their order. In a
    loop, a row keeps the state of the branch that it skips.
    """
    if not _condition(rule).dims:
        raise Mistake(
            "`cond` is one bool for the whole batch, but this class needs one for each row",
            hint="use `class: cond`",
            option="cond",
        )
    return TensorType(())


@layer(
    "if",
    {
        "cond": _ROW_CONDITION,
        "default": Option(
            TENSOR,
            "What the false rows get: an expression, or one for each result.",
            None,
        ),
    },
    arity=0,
    opens="rows",
)
def only_if(rule: Rule) -> TensorType:
    """The true rows go through the network `then`.

    With `default` the result has all rows. Without it, it has only the true ones, under
    a new batch dim, which cannot meet the old one again.
    """
    return if_else.rule(rule)


@layer(
    "cond",
    {"cond": Option(TENSOR, "One bool for the whole batch.")},
    arity=0,
    opens="cond",
)
def cond(rule: Rule) -> TensorType:
    """Runs the network `then` or the network `else`, for the whole batch."""
    if _condition(rule).dims:
        raise Mistake(
            "`cond` has a bool for each row, but this class needs one for the whole batch",
            hint="use `class: if_else`",
            option="cond",
        )
    return TensorType(())


def _condition(rule: Rule) -> TensorType:
    condition = rule.inputs[0]
    others = [dim for dim in condition.dims if dim.kind != "batch"]
    if not others and condition.dtype in ("bool", "?"):
        return condition
    hint = None
    if not others:
        hint = "compare it with something, as in `n > 0`"
    elif UNKNOWN not in others:
        hint = "`where` chooses element by element"
    raise Mistake(
        f"`cond` must be one bool, or one for each row, not {condition.dtype} "
        f"{condition.with_dtype('?')}",
        hint=hint,
        option="cond",
    )


@layer("training", arity=0)
def training(rule: Rule) -> TensorType:
    """Whether the model trains, by `training=True` or `model.train()`: a bool scalar."""
    return TensorType((), "bool")
