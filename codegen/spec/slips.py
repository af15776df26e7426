"""Valid YAML that does not say what its writer meant.

Each slip is reported once. It is then mended, or its pieces are joined into one damaged
scalar, so that it causes no further errors.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TypeGuard

from codegen.diagnostics import Diagnostic
from codegen.spec import words
from codegen.spec.nodes import Node, Pairs, Scalar

_COLON = re.compile(r"\s*:")
_ASSIGNMENT = re.compile(r"(\w+) *= *([^=]+)")
_ENDS_IN_PREFIX = re.compile(r"\b(?:prev|base)$")


def join_cut_values(
    pairs: list[tuple[Node, Node]], problems: list[Diagnostic]
) -> list[tuple[Node, Node]]:
    """`{from: f(x, rate=1)}` has the value `f(x` and a key `rate=1)` with no colon."""
    kept: list[tuple[Node, Node]] = []
    pieces: dict[int, list[Scalar]] = {}
    for key, value in pairs:
        if _is_plain(key) and _is_nothing(value) and not _has_colon(key):
            key, value = _split_at_colon(key, problems) or (key, value)
        previous = kept[-1][1] if kept and _is_nothing(value) else None
        if _is_plain(previous) and _is_plain(key) and not _has_colon(key):
            pieces.setdefault(len(kept) - 1, [previous]).append(key)
        else:
            kept.append((key, value))
    for index, cut in pieces.items():
        kept[index] = kept[index][0], _join(cut, "{...}", problems)
    return kept


def join_cut_items(items: list[Node], problems: list[Diagnostic]) -> list[Node]:
    """`[f(x, y)]` has the items `f(x` and `y)`."""
    kept: list[Node] = []
    pieces: list[Scalar] = []
    open_brackets = 0
    for item in items:
        if not _is_plain(item):
            kept += [*pieces, item]
            pieces, open_brackets = [], 0
            continue
        pieces.append(item)
        open_brackets += item.text.count("(") - item.text.count(")")
        if open_brackets <= 0:
            kept.append(item if len(pieces) == 1 else _join(pieces, "[...]", problems))
            pieces, open_brackets = [], 0
    return [*kept, *pieces]


def join_spaced_prefix(item: Node, problems: list[Diagnostic]) -> Node:
    """In `[prev: h]` the item is a mapping with the key `prev`."""
    if not isinstance(item, Pairs) or len(item.pairs) != 1:
        return item
    [(key, (position, value))] = item.pairs.items()
    has_braces = position != item.position
    if has_braces or not _is_plain(value) or not _ENDS_IN_PREFIX.search(key):
        return item
    text = f"{key}:{value.text}"
    message = f"the space after `{key}:` makes this a YAML mapping"
    problems.append(Diagnostic(position, message, f"write `{text}`"))
    return value._replace(position=position, text=text, damage=problems[-1])


def _split_at_colon(
    key: Scalar, problems: list[Diagnostic]
) -> tuple[Scalar, Scalar] | None:
    """`{out_dim:hidden}` has the key `out_dim:hidden`. Gives the pair that was meant."""
    match = words.UNSPACED_KEY.fullmatch(key.text)
    if match is None:
        return None
    name, text = match.groups()
    colon = key.position._replace(column=key.position.column + len(name))
    problems.append(Diagnostic(colon, words.SPACE_MESSAGE, f"write `{name}: {text}`"))
    value = key._replace(position=colon._replace(column=colon.column + 1), text=text)
    return key._replace(text=name), value


def _join(pieces: Sequence[Scalar], where: str, problems: list[Diagnostic]) -> Scalar:
    text = ", ".join(piece.text for piece in pieces)
    hint = f'quote it: "{text}"'
    if text[0] in words.TYPOGRAPHIC_QUOTES:
        hint = words.PLAIN_QUOTES_HINT
    elif "(" not in text and (assigned := _ASSIGNMENT.fullmatch(pieces[1].text)):
        hint = f"write `{assigned[1]}: {assigned[2]}`"
    elif decimal := words.decimal_comma_hint(text):
        hint = decimal
    elif "(" not in pieces[0].text:
        hint += f", or make it a list: [{text}]"
    message = f"inside `{where}` a comma ends the value, so this is cut after "
    message += f"`{pieces[0].text}`"
    if text.startswith("(") and (as_list := words.list_hint(text)):
        message, hint = "a list needs square brackets", as_list
    problems.append(Diagnostic(pieces[0].position, message, hint))
    return pieces[0]._replace(text=text, damage=problems[-1])


def _is_plain(node: Node | None) -> TypeGuard[Scalar]:
    return isinstance(node, Scalar) and not node.style and node.text != ""


def _is_nothing(node: Node) -> bool:
    return isinstance(node, Scalar) and not node.style and node.text == ""


def _has_colon(key: Scalar) -> bool:
    line = key.position.source.lines[key.end_line - 1]
    return _COLON.match(line, key.end_column - 1) is not None
