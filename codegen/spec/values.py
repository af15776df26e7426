"""Turns YAML nodes into expressions, each part at its own line and column."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from codegen.diagnostics import Position
from codegen.spec import words
from codegen.spec.expressions import parse_expression
from codegen.spec.nodes import Items, Node, Pair, Pairs, Scalar, is_empty
from codegen.spec.syntax import (
    Constant,
    Entry,
    Expr,
    ListExpr,
    MappingExpr,
    Name,
    Unparsed,
)

_QUOTES = ("'", '"')
_SMALL_NUMBER = re.compile("[0-9]{1,18}")
# By style: what one visible character of a scalar looks like in the file.
_VISIBLE = re.compile(r"(\S)")
_VISIBLE_IN_QUOTES = {
    "'": re.compile(r"(''|\S)"),
    '"': re.compile(r"\\(?:[nrt\s]|$)|(\\(?:x..|u.{4}|U.{8}|.)|\S)"),
}


def to_entry(name: str, pair: Pair) -> Entry:
    text = pair.value.text if isinstance(pair.value, Scalar) else None
    return Entry(name, pair.position, to_expression(pair.value), text)


def to_expression(node: Node) -> Expr:
    if isinstance(node, Items):
        return ListExpr(node.position, tuple(map(to_expression, node.items)))
    if isinstance(node, Pairs):
        entries = {name: to_entry(name, pair) for name, pair in node.pairs.items()}
        return MappingExpr(node.position, entries)
    if node.damage:
        return Unparsed(node.position, node.text, node.damage)
    if is_empty(node):
        return Constant(node.position, None)
    if _is_verbatim(node) and words.is_name(node.text):  # most scalars; needs no parser
        return Name(node.position, (words.normalised(node.text),))
    if _SMALL_NUMBER.fullmatch(node.text) and _is_verbatim(node):
        return Constant(node.position, int(node.text))
    expr = parse_expression(node.text, _locator(node))
    return replace(expr, quoted=node.text) if node.style else expr


def _is_verbatim(scalar: Scalar, quotes: int = 0) -> bool:
    """Whether the file has just the text: on one line, with no escape and no anchor."""
    _, line, column = scalar.position
    width = scalar.end_column - column
    return scalar.end_line == line and width == len(scalar.text) + quotes


def _locator(scalar: Scalar) -> Callable[[int], Position]:
    """Maps an offset in the scalar's text to its place in the file."""
    source, line, column = scalar.position
    if _is_verbatim(scalar):
        return lambda offset: Position(source, line, column + offset)
    if scalar.style in _QUOTES and _is_verbatim(scalar, quotes=2):
        return lambda offset: Position(source, line, column + 1 + offset)
    # Folding changes only blanks, so the visible characters pair up. They are paired
    # from the end, since an anchor or a block's header may stand before the first.
    offsets = [match.start() for match in _VISIBLE.finditer(scalar.text)]
    in_file = list(_visible_places(scalar))
    places = dict(zip(reversed(offsets), reversed(in_file), strict=False))
    if offsets and in_file:
        places[offsets[-1] + 1] = in_file[-1][0], in_file[-1][1] + 1
    return lambda offset: Position(source, *places.get(offset, (line, column)))


def _visible_places(scalar: Scalar) -> Iterator[tuple[int, int]]:
    source, first_line, first_column = scalar.position
    visible = _VISIBLE_IN_QUOTES.get(scalar.style, _VISIBLE)
    quote = scalar.style in _QUOTES
    lines = source.lines[first_line - 1 : scalar.end_line]
    for number, text in enumerate(lines, start=first_line):
        start = first_column - 1 + quote if number == first_line else 0
        end = scalar.end_column - 1 - quote if number == scalar.end_line else len(text)
        for match in visible.finditer(text, start, end):
            if match[1]:
                yield number, match.start() + 1
