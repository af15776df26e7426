"""The expression parser."""

from __future__ import annotations

import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codegen.diagnostics import Position, Source
from codegen.spec import limits
from codegen.spec.expressions import parse_expression
from codegen.spec.syntax import Expr, Name, Operation, Unparsed
from tests.spec.spec_helpers import show


def expression(text: str) -> Expr:
    return parse_expression(text, lambda offset: Position(Source("e"), 1, offset + 1))


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("a - b - c * d", "((a - b) - (c * d))"),
        ("a ** b ** c", "(a ** (b ** c))"),
        ("-3", "-3"),
        ("+3", "3"),
        ("-true", "(- True)"),
        ("-2**2", "(- (2 ** 2))"),
        ("(-2)**2", "(-2 ** 2)"),
        ("2**-1 * a", "((2 ** -1) * a)"),
        ("a < b <= c != d", "(((a < b) and (b <= c)) and (c != d))"),
        ("(a < b) == c", "((a < b) == c)"),
        ("not a < b or c and d", "((not (a < b)) or (c and d))"),
        ("in + lambda + notes", "((in + lambda) + notes)"),
        ("f(x, [1, 2,], in='a, b', k=a == b,)", "f(x, [1, 2], in='a, b', k=(a == b))"),
        ("step_index()", "step_index()"),
        ("base:prev:h", "prev:base:h"),
        ("prev + base", "(prev + base)"),
        ("1_000 + .5 + 5. + 1E3", "(((1000 + 0.5) + 5.0) + 1000.0)"),
        ("gro\u0308ße + 编码 + हिन्दी", "((größe + 编码) + हिन्दी)"),
    ],
)
def test_tree(text: str, tree: str) -> None:
    assert show(expression(text)) == tree


def test_a_name_keeps_its_prefixes_and_numeric_parts_apart() -> None:
    name = expression("prev:base:base:a.0.1.norm")
    assert isinstance(name, Name)
    assert (name.parts, name.prev, name.base) == (("a", "0", "1", "norm"), True, 2)


@pytest.mark.parametrize(
    ("text", "column", "said"),
    [
        ("", 1, "the expression ends"),
        ("a + ", 4, "the expression ends"),
        ("a b", 3, "expected an operator, found `b`"),
        ("a + not b", 5, "expected a value"),
        ("f(a, (b)", 2, "never closed"),
        ("f(a]", 4, "expected `,` or `)`"),
        ("f(a=1, a=2)", 8, "twice"),
        ("f(a=1, b)", 8, "positional"),
        ("f(a.b=1)", 6, "found `=`"),
        ("a.b(x)", 4, "cannot be called"),
        ("2,5e-3", 2, "write `2.5e-3` for one number"),
        ("a ^ 2", 3, "`**`"),
        ("a && b", 3, "`and`"),
        ("'abc", 1, "never closed"),
        ("prev: h", 5, "without a space"),
        ("prev:prev:h", 1, "one step"),
        ("f(“same”)", 3, "typographic"),
        ("a × b", 3, "unexpected character `×`"),
        ("ab\u200b", 3, "'\\u200b'"),
        ("1e999", 1, "too large"),
        ("9" * 5000, 1, "limit"),
    ],
    ids=lambda parameter: ascii(parameter)[:20],
)
def test_mistake(text: str, column: int, said: str) -> None:
    result = expression(text)
    assert isinstance(result, Unparsed)
    assert result.text == text
    assert result.problem.position.column == column
    assert said in str(result.problem)


def test_the_longest_chain_parses_without_recursion() -> None:
    node = expression(" + ".join(["x"] * limits.MAX_EXPRESSION_TERMS))
    terms = 1
    while isinstance(node, Operation):
        node, terms = node.operands[0], terms + 1
    assert terms == limits.MAX_EXPRESSION_TERMS


def test_the_deepest_nesting_parses() -> None:
    text = "f(" * limits.MAX_NESTING + "x" + ")" * limits.MAX_NESTING
    assert show(expression(text)) == text


@pytest.mark.parametrize(
    "text",
    [
        "x + " * limits.MAX_EXPRESSION_TERMS + "x",
        "(" * 5000,
        "f(" * 5000,
        "-" * 5000 + "x",
        "not " * 5000 + "x",
        "x ** " * 5000 + "x",
        "a < (" * 30 + "x" + ") < b" * 30,
    ],
    ids=lambda text: text[:8],
)
def test_limit(text: str) -> None:
    result = expression(text)
    assert isinstance(result, Unparsed)
    assert "limit" in result.problem.message


_OPERATORS = st.sampled_from(["+", "-", "*", "/", "//", "%", "**"])
_ARITHMETIC = st.recursive(
    st.sampled_from(["a", "b", "c.d"]),
    lambda inner: st.one_of(
        st.tuples(inner, _OPERATORS, inner).map(" ".join),
        st.tuples(inner, inner).map(lambda pair: "(not {} < {})".format(*pair)),
        inner.map("-{}".format),
        inner.map("({})".format),
        inner.map("f({})".format),
    ),
    max_leaves=12,
)


@settings(derandomize=True, deadline=None)
@given(_ARITHMETIC)
def test_precedence_is_pythons(text: str) -> None:
    assert ast.dump(ast.parse(show(expression(text)))) == ast.dump(ast.parse(text))


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("ab1.e_ ()[],=<*-':é²\u0301") | st.text())
def test_any_text_gives_a_node_that_points_into_it(text: str) -> None:
    result = expression(text)
    located = result.problem if isinstance(result, Unparsed) else result
    assert 1 <= located.position.column <= len(text) + 1
