"""Colour for messages and differences: only on a terminal, and never with NO_COLOR."""

import os
import re
from typing import TextIO

# Each rule is a pattern for a part of a line, and an SGR code. The first match wins.
Style = tuple[tuple[str, str], ...]
_BOLD, _RED, _GREEN, _YELLOW, _CYAN = "1", "31", "32", "33", "36"

MESSAGES: Style = (
    (r"(?<=^  )(?:hint|note):", _CYAN),
    (r"^ +\^$", _GREEN),
    (r"^  .*", ""),  # a line of the spec, whatever it says
    (r"(?<=: )error:", f"{_BOLD};{_RED}"),
    (r"(?<=: )warning:", f"{_BOLD};{_YELLOW}"),
)
TEXT_DIFF: Style = (
    (r"^(?:---|\+\+\+) .*", _BOLD),
    (r"^@@.*", _CYAN),
    (r"^-.*", _RED),
    (r"^\+.*", _GREEN),
)
MODEL_DIFF: Style = (
    *TEXT_DIFF,
    (r"^~.*", _YELLOW),
    (r"(?<=^checkpoints: ).* not .*", _RED),
)


def coloured(text: str, style: Style, stream: TextIO | None) -> str:
    if not style or not _wants_colour(stream):
        return text
    return "\n".join(_paint(line, style) for line in text.split("\n"))


def _wants_colour(stream: TextIO | None) -> bool:
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    return stream is not None and not stream.closed and stream.isatty()


def _paint(line: str, style: Style) -> str:
    for pattern, code in style:
        if match := re.search(pattern, line):
            painted = f"\x1b[{code}m{match[0]}\x1b[0m" if code else match[0]
            return line[: match.start()] + painted + line[match.end() :]
    return line
