"""Parses expressions, with Python's precedence but none of its evaluation."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator

from codegen.diagnostics import Diagnostic, Position
from codegen.spec import limits, words
from codegen.spec.syntax import (
    Call,
    Constant,
    Entry,
    Expr,
    ListExpr,
    Name,
    Operation,
    Unparsed,
)
from codegen.spec.tokens import Token, tokenize

_OR, _AND, _NOT, _COMPARISON, _SUM, _PRODUCT, _SIGN, _POWER = range(1, 9)
_PRECEDENCE = {
    "or": _OR,
    "and": _AND,
    **dict.fromkeys(["<", "<=", ">", ">=", "==", "!="], _COMPARISON),
    **dict.fromkeys(["+", "-"], _SUM),
    **dict.fromkeys(["*", "/", "//", "%"], _PRODUCT),
    "**": _POWER,
}
_INDEX = re.compile(r"[.\[](-?\w+)")
_HINT_FOR_TOKEN = {
    "^": "write `**` for a power",
    "@": "write `dot(a, b, reduce=DIM)` for a matrix product",
    "if": "write `where(condition, a, b)`, or use `class: if_else`",
    "=": "write `==` to compare",
    **dict.fromkeys(["&", "&&"], "write `and`"),
    **dict.fromkeys(["|", "||"], "write `or`"),
    **dict.fromkeys(["!", "~"], "write `not`"),
    **dict.fromkeys(["'", '"'], "this quote is never closed"),
    **dict.fromkeys("–—−", "replace this typographic dash with a plain `-`"),
    **dict.fromkeys(words.TYPOGRAPHIC_QUOTES, words.PLAIN_QUOTES_HINT),
}


def parse_expression(text: str, locate: Callable[[int], Position]) -> Expr:
    """The tree of `text`, or `Unparsed`. `locate` gives the position of an offset."""
    try:
        return _Parser(text, locate).parse()
    except _MalformedError as error:
        return Unparsed(locate(0), text, error.problem)


class _MalformedError(Exception):
    def __init__(self, problem: Diagnostic) -> None:
        self.problem = problem


class _Parser:
    """Precedence climbing: it loops along a chain, and recurses only into nesting."""

    def __init__(self, text: str, locate: Callable[[int], Position]) -> None:
        self._text = text
        self._locate = locate
        self._tokens = tokenize(text)
        self._token = next(self._tokens)
        self._depth = 0
        self._terms = 0

    def parse(self) -> Expr:
        expression = self._expression()
        if self._token.kind != "end":
            raise self._unexpected("an operator")
        return expression

    def _expression(self, weakest: int = _OR) -> Expr:
        """Reads on while the operators bind at least as tightly as `weakest`."""
        if self._depth > limits.MAX_NESTING:
            raise self._error(
                self._token,
                f"this expression passes the nesting limit of {limits.MAX_NESTING}",
                "cut it into several layers",
            )
        self._depth += 1
        left = self._operand(weakest)
        while (precedence := _PRECEDENCE.get(self._token.text, 0)) >= weakest:
            if precedence == _COMPARISON:
                left = self._comparisons(left)
                continue
            operator = self._advance()
            right = self._expression(_SIGN if precedence == _POWER else precedence + 1)
            left = Operation(self._position(operator), operator.text, (left, right))
        self._depth -= 1
        return left

    def _comparisons(self, left: Expr) -> Expr:
        """`a < b < c` is `a < b and b < c`, with one node for both uses of `b`."""
        result, middle, middle_terms = self._comparison(left)
        while _PRECEDENCE.get(self._token.text) == _COMPARISON:
            # Counted again, or nested chains would double the work at each level.
            self._count_terms(middle_terms)
            link, middle, middle_terms = self._comparison(middle)
            result = Operation(link.position, "and", (result, link))
        return result

    def _comparison(self, left: Expr) -> tuple[Expr, Expr, int]:
        """One comparison, its right operand, and how many terms that has."""
        operator = self._advance()
        terms_before = self._terms
        right = self._expression(_SUM)
        comparison = Operation(self._position(operator), operator.text, (left, right))
        return comparison, right, self._terms - terms_before

    def _operand(self, weakest: int) -> Expr:
        token = self._token
        if token.text == "not" and weakest <= _NOT:
            self._advance()
            return Operation(self._position(token), "not", (self._expression(_NOT),))
        if token.text in ("-", "+"):
            return self._signed(self._advance())
        if token.text == "(":
            self._advance()
            inner = self._expression()
            self._close(token, ")", "an operator or `)`")
            return inner
        self._count_terms(1)
        if token.text == "[":
            items = [self._expression() for _ in self._items("]")]
            return ListExpr(self._position(token), tuple(items))
        if token.kind == "number":
            return Constant(self._position(token), self._number(self._advance()))
        if token.kind == "text":
            return Constant(self._position(token), self._advance().text[1:-1])
        if token.text in words.CONSTANT_WORDS:
            self._advance()
            return Constant(self._position(token), words.CONSTANT_WORDS[token.text])
        if token.kind == "name" and token.text not in words.OPERATOR_WORDS:
            name = self._name(self._advance())
            return self._call(name) if self._token.text == "(" else name
        raise self._unexpected("a value")

    def _signed(self, sign: Token) -> Expr:
        operand = self._expression(_SIGN)
        if sign.text == "+":
            return operand
        value = operand.value if isinstance(operand, Constant) else None
        if isinstance(value, int | float) and not isinstance(value, bool):
            return Constant(self._position(sign), -value)
        return Operation(self._position(sign), "-", (operand,))

    def _number(self, token: Token) -> int | float:
        if len(token.text) > limits.MAX_NUMBER_LENGTH:
            raise self._error(
                token,
                f"this number passes the limit of {limits.MAX_NUMBER_LENGTH} characters",
            )
        if token.text.lower() == ".inf":
            return math.inf
        if token.text.replace("_", "").isdigit():
            return int(token.text)
        if math.isinf(number := float(token.text)):
            raise self._error(
                token, f"`{token.text}` is too large", "write `inf` for infinity"
            )
        return number

    def _name(self, token: Token) -> Name:
        *prefixes, path = words.normalised(token.text).split(":")
        if prefixes.count("prev") > 1:
            raise self._error(
                token,
                "`prev:` reaches back one step only",
                "keep the older value in a layer: `older: prev:h`, then `prev:older`",
            )
        parts = tuple(path.split("."))
        for part in parts:
            if not (part.isidentifier() or (part.isascii() and part.isdigit())):
                raise self._stray_character(token)
        base = prefixes.count("base")
        return Name(self._position(token), parts, "prev" in prefixes, base)

    def _call(self, function: Name) -> Call:
        if not str(function).isidentifier():
            raise self._error(self._token, f"`{function}` cannot be called")
        arguments: list[Expr] = []
        keywords: dict[str, Entry] = {}
        for first in self._items(")"):
            argument = self._expression()
            if self._token.text == "=" and _is_keyword(first, argument):
                self._advance()
                name = str(argument)
                if name in keywords:
                    raise self._error(first, f"`{name}` is given twice in this call")
                keywords[name] = Entry(name, argument.position, self._expression())
            elif keywords and self._token.text in (",", ")"):
                raise self._error(
                    first,
                    "a positional argument follows a keyword",
                    "put the inputs first, and the options after them",
                )
            else:
                arguments.append(argument)
        return Call(function.position, str(function), tuple(arguments), keywords)

    def _items(self, closer: str) -> Iterator[Token]:
        """Steps through brackets. Yields where an item starts, for the caller to read."""
        opener = self._advance()
        while self._token.text not in (closer, ""):
            yield self._token
            if self._token.text != ",":
                break
            self._advance()
        self._close(opener, closer, f"`,` or `{closer}`")

    def _close(self, opener: Token, closer: str, expected: str) -> None:
        if self._token.kind == "end":
            raise self._error(opener, f"this `{opener.text}` is never closed")
        if self._token.text != closer:
            raise self._unexpected(expected)
        self._advance()

    def _advance(self) -> Token:
        token, self._token = self._token, next(self._tokens)
        return token

    def _count_terms(self, count: int) -> None:
        self._terms += count
        if self._terms > limits.MAX_EXPRESSION_TERMS:
            raise self._error(
                self._token,
                "this expression passes the limit of "
                f"{limits.MAX_EXPRESSION_TERMS:,} terms",
                "cut it into several layers",
            )

    def _position(self, token: Token) -> Position:
        return self._locate(token.offset)

    def _unexpected(self, expected: str) -> _MalformedError:
        token = self._token
        if token.kind == "end":
            return self._error(token, f"expected {expected}, but the expression ends")
        if token.kind == "name" and not ("_" + token.text[0]).isidentifier():
            return self._stray_character(token)
        hint = _HINT_FOR_TOKEN.get(token.text)
        if token.text == ",":
            hint = words.decimal_comma_hint(self._text) or words.list_hint(self._text)
        elif token.text in (".", "["):
            hint = _index_hint(self._text, token.offset)
        if token.text == ":" and self._text.endswith(("prev", "base"), 0, token.offset):
            hint = words.PREFIX_HINT
        return self._error(token, f"expected {expected}, found {_show(token)}", hint)

    def _stray_character(self, name: Token) -> _MalformedError:
        strays = (
            index
            for index, character in enumerate(name.text)
            if character not in ".:" and not ("_" + character).isidentifier()
        )
        index = next(strays, 0)
        stray = Token("symbol", name.text[index], name.offset + index)
        hint = _HINT_FOR_TOKEN.get(stray.text)
        return self._error(stray, f"unexpected character {_show(stray)}", hint)

    def _error(
        self, token: Token, message: str, hint: str | None = None
    ) -> _MalformedError:
        return _MalformedError(Diagnostic(self._position(token), message, hint))


def _is_keyword(first: Token, argument: Expr) -> bool:
    is_bare_name = isinstance(argument, Name) and str(argument).isidentifier()
    return first.kind == "name" and is_bare_name


def _index_hint(text: str, offset: int) -> str | None:
    """For `encoder.-1` and `encoder[2]`."""
    names = [t for t in tokenize(text[:offset]) if t.kind != "end"][-1:]
    index = _INDEX.match(text, offset)
    if not names or names[0].kind != "name" or index is None:
        return None
    name = names[0].text
    if index[1].startswith("-"):
        return (
            f"`{name}` alone is the last instance of a `repeat`; "
            f"the others count from `{name}.0`"
        )
    return (
        f"an instance of a `repeat` is `{name}.{index[1]}`; `gather` indexes a tensor"
    )


def _show(token: Token) -> str:
    return f"`{token.text}`" if token.text.isprintable() else ascii(token.text)
