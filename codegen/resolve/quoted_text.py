"""Quoted scalars that are text, though they could be read as arithmetic.

A param `"512"` is a size to `out_dim`, and a text to a Python function. So an expression
has its value, and beside that its `Texts`, which win where an option takes any text.
"""

from __future__ import annotations

from typing import Any, Protocol

from codegen.layers.elementwise import built_in
from codegen.layers.kinds import Invocation
from codegen.spec.syntax import (
    Call,
    Constant,
    Expr,
    ListExpr,
    Name,
    Operation,
    parts_of,
)

# A text, those of a list's items or of a call's keywords, or None if there is no text.
Texts = str | tuple[Any, ...] | None


class Names(Protocol):
    def defines(self, name: str) -> bool: ...

    def texts_of_param(self, name: str) -> Texts: ...


def texts_of(expr: Expr, names: Names) -> Texts:
    if is_text(expr, names):
        return expr.quoted
    if isinstance(expr, Name):
        return names.texts_of_param(str(expr))
    if isinstance(expr, ListExpr):
        inner = tuple(texts_of(item, names) for item in expr.items)
    elif isinstance(expr, Call):
        inner = tuple(texts_of(entry.value, names) for entry in expr.keywords.values())
    else:
        return None
    return None if inner.count(None) == len(inner) else inner


def with_texts(value: Any, texts: Texts) -> Any:
    """A value, with each text in the place of what it would be as an expression."""
    if not isinstance(texts, tuple):
        return value if texts is None else texts
    if isinstance(value, Invocation):
        values = map(with_texts, value.keywords.values(), texts)
        return Invocation(
            value.function, dict(zip(value.keywords, values, strict=True))
        )
    return tuple(map(with_texts, value, texts)) if isinstance(value, tuple) else value


def is_text(expr: Expr, names: Names) -> bool:
    """Whether it is in quotes, and no expression over params or dims."""
    if expr.quoted is None:
        return False
    if isinstance(expr, Constant):
        return not isinstance(expr.value, str)  # `"'a'"` has quotes of its own
    parts = list(parts_of(expr))
    calls = [part for part in parts if isinstance(part, Call)]
    if any(call.function in ("dim_of", "dict") for call in calls):
        return False
    operands = [
        x for part in parts if isinstance(part, Operation) for x in part.operands
    ]
    operands += [argument for call in calls for argument in call.arguments]
    return not (
        any(isinstance(part, Name) and names.defines(str(part)) for part in parts)
        and all(names.defines(str(x)) for x in operands if isinstance(x, Name))
        and all(map(_is_arithmetic, calls))
    )


def _is_arithmetic(call: Call) -> bool:
    op = built_in(call.function)
    return call.function == "size" or bool(op and op.fold)
