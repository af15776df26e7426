"""Makes expression trees.

Wherever a part is wanted, a plain value will do. A `str` always becomes a string
literal, so text from a spec can never become code.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterable

from codegen.pycode.tree import (
    Atom,
    Attribute,
    Call,
    Display,
    Expression,
    Infix,
    Keyword,
    Name,
    Pair,
    Prefix,
    Slice,
    Subscript,
)

NONE = Atom("None")
SELF = Atom("self")
EVERYTHING = Atom(":")  # as an index


def tree(value: object) -> Expression:
    """A tree as it is, the `code` of an object that has one, or a plain value's literal."""
    if isinstance(value, Expression):
        return value
    if isinstance(code := getattr(value, "code", None), Expression):
        return code
    if isinstance(value, str):
        return Atom(_quoted(value))
    if isinstance(value, list | tuple):
        return Display(map(tree, value), "[]" if isinstance(value, list) else "()")
    if isinstance(value, dict):
        return Display((Pair(map(tree, pair)) for pair in value.items()), "{}")
    if isinstance(value, float):
        return _float(value)
    if value is ...:
        return Atom("...")
    assert value is None or isinstance(value, int), value
    return Atom(repr(value))


def literal(value: object) -> str:
    """A plain value as source, in black's style."""
    return tree(value).text()


def call(function: object, /, *arguments: object, **keywords: object) -> Call:
    """A call. The function may be a global's name. Keywords that are None are left out."""
    parts = [Name(function) if isinstance(function, str) else tree(function)]
    parts += map(tree, arguments)
    parts += (Keyword([tree(v)], key) for key, v in keywords.items() if v is not None)
    return Call(parts)


def attribute(owner: object, name: str) -> Expression:
    return Attribute([tree(owner)], name)


def method(owner: object, name: str, /, *arguments: object, **keywords: object) -> Call:
    return call(attribute(owner, name), *arguments, **keywords)


def subscript(owner: object, *indices: object) -> Expression:
    return Subscript(map(tree, (owner, *indices)))


def between(start: object = None, stop: object = None, step: object = None) -> Slice:
    """`start:stop:step`, as an index."""
    bounds = (start, stop) if step is None else (start, stop, step)
    return Slice(Atom("") if bound is None else tree(bound) for bound in bounds)


def infix(left: object, symbol: str, right: object) -> Expression:
    return Infix((tree(left), tree(right)), symbol)


def joined(symbol: str, operands: Iterable[object]) -> Expression:
    """`a + b + c`, or a single operand as it is."""
    first, *others = parts = list(map(tree, operands))
    return Infix(parts, symbol) if others else first


def prefix(symbol: str, operand: object) -> Expression:
    return Prefix([tree(operand)], symbol)


def several(values: Iterable[object]) -> Expression:
    """`a, b` without brackets, as after `return`, or a single value as it is."""
    first, *others = parts = list(map(tree, values))
    return Display(parts) if others else first


def _float(value: float) -> Expression:
    if not math.isfinite(value):
        name = Name("math.nan" if math.isnan(value) else "math.inf")
        return prefix("-", name) if value < 0 else name
    digits, _, exponent = repr(value).partition("e")
    return Atom(f"{digits}e{int(exponent)}" if exponent else digits)


def _quoted(text: str) -> str:
    if text.count('"') > text.count("'"):
        return repr(text)
    if text.isprintable():
        return json.dumps(text, ensure_ascii=False)
    return '"' + "".join(map(_escaped, text)) + '"'


def _escaped(character: str) -> str:
    if character.isprintable():
        return json.dumps(character, ensure_ascii=False)[1:-1]
    return repr(character)[1:-1]
