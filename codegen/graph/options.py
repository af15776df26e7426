"""Reads the options of a layer, each once, against its class's declaration."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

from codegen.diagnostics import Mistake, quoted_list
from codegen.dims import Dim
from codegen.graph.arithmetic import Lazy, at, fold, later
from codegen.graph.environment import Environment
from codegen.graph.evaluation import NodeFinder
from codegen.graph.foreign_names import option_hint
from codegen.graph.texts import texts_of, with_texts
from codegen.layers import CLASSES, LayerClass
from codegen.layers.declaration import Option
from codegen.layers.elementwise import OPERATORS, SYNONYMS
from codegen.layers.kinds import TEXT, Word, describe
from codegen.spec.syntax import Call, Constant, Entry, Expr, Name, Operation

MAX_FORMULA_DEPTH = 50


def read_option(
    entry: Entry, option: Option, environment: Environment, find_node: NodeFinder | None
) -> Any:
    """The option's value in its normal form, or a `Lazy` that will give it."""
    expr, kind = entry.value, option.kind
    word = str(expr) if isinstance(expr, Name) else None
    value: Any
    if word is not None and word in kind.keywords:
        value = word
    elif kind.variables and not _is_null(entry):
        value = _formula(expr, kind.variables, environment, depth=0)
    elif kind is TEXT and entry.text is not None and not _is_null(entry):
        is_param = word is not None and environment.entry_of_param(word)
        value = _with_texts(expr, environment, None) if is_param else entry.text
    elif kind.takes_text:
        value = _with_texts(expr, environment, find_node)
    else:
        value = environment.evaluate(expr, find_node)
    if value is None and option.default is None:
        return None
    return later(partial(at, expr.position, kind.convert), value)


def _with_texts(expr: Expr, environment: Environment, find: NodeFinder | None) -> Any:
    value = environment.evaluate(expr, find)
    if value is None and expr.quoted:  # `"null"` leaves an option unset, as `null` does
        return None
    return later(with_texts, value, texts_of(expr, environment))


def require_early(value: Any, entry: Entry) -> Any:
    """The value of an option that shapes the graph, and so cannot wait for inference."""
    if isinstance(value, Lazy):
        message = f"`{entry.name}` cannot depend on `dim_of`"
        raise Mistake(message, position=entry.value.position)
    return value


def _formula(
    expr: Expr, variables: tuple[str, ...], environment: Environment, depth: int
) -> Any:
    """An expression over `variables`, as nested tuples `(class name, operand, ...)`."""
    if isinstance(expr, Name) and str(expr) in variables:
        return str(expr)
    if depth > MAX_FORMULA_DEPTH:
        message = (
            f"this expression is nested past the limit of {MAX_FORMULA_DEPTH} levels"
        )
        raise Mistake(message, position=expr.position)
    op: LayerClass | None = None
    operands: tuple[Expr, ...] = ()
    if isinstance(expr, Operation):
        op, operands = OPERATORS[expr.operator, len(expr.operands)], expr.operands
    elif isinstance(expr, Call) and not expr.keywords and expr.function != "size":
        op, operands = (
            CLASSES.get(SYNONYMS.get(expr.function, expr.function)),
            expr.arguments,
        )
    if op is None or op.arity != len(operands):
        value = environment.evaluate(expr)
        if isinstance(value, Word):
            value.mistake.notes = (f"it may use {quoted_list(variables)} and params",)
            raise value.mistake
        if not isinstance(value, int | float | Dim):
            raise Mistake(
                f"expected a number, not {describe(value)}", position=expr.position
            )
        return value.static_size if isinstance(value, Dim) else value
    parts = [
        _formula(operand, variables, environment, depth + 1) for operand in operands
    ]
    if op.fold and all(isinstance(part, int | float) for part in parts):
        return at(expr.position, fold, op, *parts)
    return (op.name, *parts)


def _is_null(entry: Entry) -> bool:
    return isinstance(entry.value, Constant) and entry.value.value is None


def unknown_option(entry: Entry, owner: str, known: Iterable[str]) -> Mistake:
    known = sorted(known)
    hint = option_hint(entry.name, owner, known)
    return Mistake(
        f"`{owner}` has no option `{entry.name}`",
        hint=hint or (f"its options are {quoted_list(known)}" if known else None),
        position=entry.position,
    )
