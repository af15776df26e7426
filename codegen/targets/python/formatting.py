"""Lays out lines as black does.

black is slow, and slower still on long files. So it gets only the single statements
that do not fit; a test checks that it leaves each whole output unchanged.
"""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Iterable, Iterator
from functools import lru_cache

from codegen.diagnostics import printable

LINE_LENGTH = 88
INDENT = "    "
_DIGIT = re.compile("[0-9]")
_LONELY_NUMBER = re.compile(r"\)\.\w+\(\n *[-0-9.e]+\n *\)$")
_CHAIN = re.compile(r"(\w+) = (.*\))(\.\w+\([-0-9.e]+\))")


def statement(code: str, depth: int) -> str:
    """A statement, or the head of a block, at an indentation."""
    indent = INDENT * depth
    is_plain = code.isascii() and "**" not in code and "\n" not in code
    is_comment = code.startswith("#")
    if not is_comment and (len(indent + code) > LINE_LENGTH or not is_plain):
        code = _laid_out(code, LINE_LENGTH - len(indent))
    return textwrap.indent(code, indent)


def _laid_out(code: str, width: int) -> str:
    """The lines of a deep network differ only in digits, so they share one layout."""
    digits = iter(_DIGIT.findall(code))
    return _DIGIT.sub(lambda _: next(digits), _black(_DIGIT.sub("1", code), width))


@lru_cache(maxsize=1024)
def _black(code: str, width: int) -> str:
    import black  # a small model may need none of it

    versions = {black.mode.TargetVersion.PY310}
    mode = black.Mode(target_versions=versions, line_length=width)
    if not code.endswith(":"):
        return black.format_str(code, mode=mode).rstrip()
    return black.format_str(f"{code}\n    pass", mode=mode).rpartition("\n    pass")[0]


def body(lines: Iterable[tuple[int, str, str, str]], depth: int) -> str:
    """A function's statements. Dims go on the line if they fit, and else above it."""
    return "\n".join(_body_lines(lines, depth))


def _body_lines(
    lines: Iterable[tuple[int, str, str, str]], depth: int
) -> Iterator[str]:
    open_functions: list[int] = []
    for level, code, dims, comment in lines:
        indent = INDENT * (depth + level)
        closes_function = bool(open_functions) and level <= open_functions[-1]
        open_functions = [outer for outer in open_functions if outer < level]
        if closes_function or code.startswith("def "):
            yield ""
        if code.startswith("def "):
            open_functions.append(level)
        yield from (
            f"{indent}# {text}"
            for text in textwrap.wrap(comment, LINE_LENGTH - len(indent) - 2)
        )
        text = statement(code, depth + level)
        if _LONELY_NUMBER.search(text):
            text = "\n".join(
                statement(part, depth + level) for part in _unchained(code)
            )
        if (
            dims
            and text.isascii()
            and "\n" not in text
            and len(f"{text}  # {dims}") <= LINE_LENGTH
        ):
            text = (
                f"{text}  # {dims}" if dims.isascii() else f"{indent}# {dims}\n{text}"
            )
        elif dims:
            yield f"{indent}# {dims}"
        yield text


def _unchained(code: str) -> list[str]:
    """`y = f(x).g(1)` as two statements, where black would give the `1` its own line."""
    match = _CHAIN.fullmatch(code)
    if match is None or not isinstance(ast.parse(match[2], mode="eval").body, ast.Call):
        return [code]
    name, first, second = match.groups()
    return [f"{name} = {first}", f"{name} = {name}{second}"]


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
