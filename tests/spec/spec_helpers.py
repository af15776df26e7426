"""Short ways to read a spec from text, and to look at the result."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import pytest

from codegen.diagnostics import Diagnostic, SpecError
from codegen.spec import parse_spec
from codegen.spec.syntax import (
    Call,
    Constant,
    Expr,
    ListExpr,
    MappingExpr,
    Name,
    Operation,
    Spec,
    Unparsed,
)

NETWORK = "network: {output: x}\n"


def parse(text: str | bytes, overrides: Mapping[str, object] | None = None) -> Spec:
    data = text.encode() if isinstance(text, str) else text
    return parse_spec(data, "net.yaml", Path(), overrides)


def refusal(
    text: str | bytes, overrides: Mapping[str, object] | None = None
) -> Diagnostic:
    """The one mistake that makes this spec unreadable."""
    with pytest.raises(SpecError) as caught:
        parse(text, overrides)
    [diagnostic] = caught.value.diagnostics
    return diagnostic


def problem(text: str) -> Diagnostic:
    """The one mistake of a spec that is readable otherwise."""
    [diagnostic] = parse(text).problems
    return diagnostic


def value(yaml_text: str) -> Expr:
    return parse(f"{NETWORK}params:\n  p: {yaml_text}\n").params["p"].value


def place(located: Expr | Diagnostic) -> tuple[int, int]:
    return located.position.line, located.position.column


def show(expression: Expr) -> str:
    """The tree as text, with every operation in parentheses."""
    match expression:
        case Constant(value=constant):
            return repr(constant)
        case Name():
            return str(expression)
        case Operation(operator=operator, operands=(operand,)):
            return f"({operator} {show(operand)})"
        case Operation(operator=operator, operands=(left, right)):
            return f"({show(left)} {operator} {show(right)})"
        case Call(function=function, arguments=arguments, keywords=keywords):
            named = [f"{key}={show(entry.value)}" for key, entry in keywords.items()]
            return f"{function}({', '.join([*map(show, arguments), *named])})"
        case ListExpr(items=items):
            return f"[{', '.join(map(show, items))}]"
        case MappingExpr(entries=entries):
            pairs = [f"{key}: {show(entry.value)}" for key, entry in entries.items()]
            return "{" + ", ".join(pairs) + "}"
    assert isinstance(expression, Unparsed)
    return f"<{expression.text}>"
