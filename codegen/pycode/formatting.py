"""Lays out lines as black does.

black is slow, and slower still on long files. So it gets only the single statements
that do not fit; a test checks that it leaves each whole output unchanged.
"""

from __future__ import annotations

import re
import string
import textwrap
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from codegen.diagnostics import printable

LINE_LENGTH = 88
INDENT = "    "
# What fits on the one line of a class's docstring.
LONGEST_SUMMARY = LINE_LENGTH - len(INDENT) - 2 * len('"""')
_ALL_ONES = str.maketrans(dict.fromkeys(string.digits, "1"))


class Role(Enum):
    """What a line is, as far as its layout depends on that."""

    SIMPLE = auto()
    COMMENT = auto()
    HEAD = auto()  # of a `for` or an `if`
    FUNCTION = auto()


class Line(NamedTuple):
    depth: int
    role: Role
    code: str
    dims: str = ""


def statement(code: str, depth: int) -> str:
    """A simple statement at an indentation."""
    return _indented(code, depth, "")


def head(code: str, depth: int) -> str:
    """The first line of a class, a function, a `for` or an `if`, with its colon."""
    return _indented(code, depth, "\n    pass")


def _indented(code: str, depth: int, body: str) -> str:
    indent = INDENT * depth
    is_plain = code.isascii() and "**" not in code and "\n" not in code
    if len(indent + code) > LINE_LENGTH or not is_plain:
        code = _laid_out(code + body, LINE_LENGTH - len(indent)).removesuffix(body)
    return textwrap.indent(code, indent)


def _laid_out(code: str, width: int) -> str:
    """The lines of a deep network differ only in digits, so they share one layout."""
    digits = [character for character in code if character in string.digits]
    pieces = _black(code.translate(_ALL_ONES), width).split("1")
    return "".join(map(str.__add__, pieces, [*digits, ""]))


@lru_cache(maxsize=1024)
def _black(code: str, width: int) -> str:
    import black  # a small model may need none of it

    versions = {black.mode.TargetVersion.PY310}
    mode = black.Mode(target_versions=versions, line_length=width)
    return black.format_str(code, mode=mode).rstrip()


def body(lines: Iterable[Line], depth: int) -> str:
    """A function's statements, with an empty line around each inner function."""
    return "\n".join(_body_lines(lines, depth))


def _body_lines(lines: Iterable[Line], depth: int) -> Iterator[str]:
    open_functions: list[int] = []
    for line in lines:
        closes_function = bool(open_functions) and line.depth <= open_functions[-1]
        open_functions = [outer for outer in open_functions if outer < line.depth]
        if closes_function or line.role is Role.FUNCTION:
            yield ""
        if line.role is Role.FUNCTION:
            open_functions.append(line.depth)
        yield _with_dims(line, depth + line.depth)


def _with_dims(line: Line, depth: int) -> str:
    """Dims go on the line if they fit, and else above it."""
    indent = INDENT * depth
    if line.role is Role.COMMENT:
        return indent + line.code
    text = (statement if line.role is Role.SIMPLE else head)(line.code, depth)
    if not line.dims:
        return text
    both = f"{text}  # {line.dims}"
    fits = both.isascii() and "\n" not in both and len(both) <= LINE_LENGTH
    return both if fits else f"{indent}# {line.dims}\n{text}"


def docstring(paragraphs: Iterable[str], depth: int) -> str:
    """A docstring that holds any text as text. Empty if there is none."""
    indent = INDENT * depth
    width = LINE_LENGTH - len(indent) - 6
    pieces = [piece for paragraph in paragraphs for piece in paragraph.split("\n\n")]
    wrapped = [
        "\n".join(
            line
            for given in piece.strip().split("\n")
            for line in textwrap.wrap(
                _escaped(given), width, break_long_words=False, break_on_hyphens=False
            )
        )
        for piece in pieces
        if piece.strip()
    ]
    text = "\n\n".join(wrapped)
    if not text:
        return ""
    text = " " * text.startswith('"') + text
    closing = '\n"""' if "\n" in text else " " * text.endswith('"') + '"""'
    return textwrap.indent(f'"""{text}{closing}', indent)


def _escaped(text: str) -> str:
    text = " ".join(text.split()).replace("\\", "\\\\")
    text = re.sub('"{3,}', lambda quotes: '\\"' * len(quotes[0]), text)
    return printable(text)
