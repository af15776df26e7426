"""Cuts an expression into tokens."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from codegen.spec import limits

# `\w` lacks combining marks, so a name takes all that is not ASCII and is checked later.
_LETTER = r"[^\s\x00-@\[-^`{-\x7f]"
_WORD = rf"{_LETTER}(?:{_LETTER}|[0-9])*"
_DIGITS = r"[0-9]+(?:_[0-9]+)*"
_TOKEN = re.compile(
    rf"""
      (?P<name>(?:prev:|base:)*{_WORD}(?:\.(?:{_WORD}|[0-9]+))*)
    | (?P<number>(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][-+]?[0-9]+)?
        | \.(?:inf|Inf|INF)\b)
    | (?P<text>'[^']*'|"[^"]*")
    | (?P<symbol>\*\*|//|[<>=!]=|&&|\|\||\S)
    """,
    re.VERBOSE,
)


class Token(NamedTuple):
    kind: str  # name, number, text, symbol or end
    text: str
    offset: int


def count_tokens(text: str) -> int:
    """At least one, and one for each ten characters: long ones take long to read."""
    by_length = len(text) // 10 or 1
    if text.isidentifier() or text.isalnum() or by_length > limits.MAX_TOKENS:
        return by_length
    return max(by_length, _TOKEN.subn("", text, limits.MAX_TOKENS + 1)[1])


def tokenize(text: str) -> Iterator[Token]:
    """Never fails: a stray character is a symbol, which the parser will not expect."""
    for match in _TOKEN.finditer(text):
        yield Token(str(match.lastgroup), match[0], match.start())
    yield Token("end", "", len(text.rstrip()))
