"""A YAML document as a tree of texts with positions. No scalar has a type yet."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

from codegen.diagnostics import Diagnostic, Position, printable


class Scalar(NamedTuple):
    position: Position
    text: str
    style: str  # empty if plain, else the quote or the block indicator
    end_line: int
    end_column: int  # just past the last character
    damage: Diagnostic | None = None  # how YAML misread it, which has been reported


class Items(NamedTuple):
    position: Position
    items: Sequence[Node]


class Pair(NamedTuple):
    position: Position  # of the key
    value: Node


class Pairs(NamedTuple):
    position: Position
    pairs: Mapping[str, Pair]


Node: TypeAlias = Scalar | Items | Pairs


def is_empty(node: Node) -> bool:
    """Whether nothing, or YAML's word for nothing, stands here."""
    return (
        isinstance(node, Scalar) and not node.style and node.text in ("", "~", "null")
    )


def is_damaged(node: Node) -> bool:
    if isinstance(node, Items):
        return any(map(is_damaged, node.items))
    return isinstance(node, Scalar) and node.damage is not None


def describe(node: Node) -> str:
    """What a message says was found."""
    if isinstance(node, Scalar):
        if not node.text:
            return "nothing"
        if len(node.text) > 40 or "\n" in node.text:
            return "text"
        return f"`{printable(node.text)}`"
    return "a list" if isinstance(node, Items) else "a mapping"
