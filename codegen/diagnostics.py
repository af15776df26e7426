"""Positions in a spec, and the messages that point at them."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple

_EXCERPT_WIDTH = 120
_MOST_CANDIDATES = 2000  # comparing a word with more names takes too long


@dataclass(frozen=True)
class Source:
    """A file, or another origin of text such as a `--set` argument."""

    name: str
    lines: tuple[str, ...] = field(default=(), repr=False, compare=False)


class Position(NamedTuple):
    """A place in a source. Lines and columns count from 1."""

    source: Source
    line: int = 1
    column: int = 1

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"

    def excerpt(self) -> list[str]:
        """The line, and a caret under the column."""
        if not 0 < self.line <= len(self.source.lines):
            return []
        start = max(0, self.column - _EXCERPT_WIDTH + 20)
        text = self.source.lines[self.line - 1][start : start + _EXCERPT_WIDTH]
        text = "".join(c if c.isprintable() else " " for c in text)
        indent = sum(map(_display_width, text[: self.column - 1 - start]))
        return [f"  {text}".rstrip(), "  " + " " * indent + "^"]


def _display_width(character: str) -> int:
    if unicodedata.combining(character):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


@dataclass(frozen=True)
class Diagnostic:
    """One message about a spec."""

    position: Position
    message: str
    hint: str | None = None
    notes: tuple[str, ...] = ()
    severity: Literal["error", "warning"] = "error"

    def __str__(self) -> str:
        lines = [f"{self.position}: {self.severity}: {self.message}"]
        lines += self.position.excerpt()
        lines += [f"  note: {note}" for note in self.notes]
        if self.hint:
            lines.append(f"  hint: {self.hint}")
        # A key or a file's name may hold what a terminal would take for a command.
        return "\n".join(map(printable, "\n".join(lines).split("\n")))


def printable(text: str) -> str:
    """The text on one line, with its control characters escaped."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


class SpecError(Exception):
    """A spec has mistakes. `diagnostics` holds one entry for each, in file order."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = in_file_order(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class Mistake(Exception):
    """One mistake, raised by code that may not know where in the spec it was made.

    Attributes:
        option: The option of the current layer that is at fault, if one is.
    """

    def __init__(
        self,
        message: str,
        *,
        hint: str | None = None,
        position: Position | None = None,
        option: str | None = None,
        notes: tuple[str, ...] = (),
    ) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        self.position = position
        self.option = option
        self.notes = notes


def in_file_order(diagnostics: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
    """Sorts diagnostics, and keeps one per place: a module has many instances."""
    first: dict[tuple[str, int, int, str], Diagnostic] = {}
    for diagnostic in diagnostics:
        source, line, column = diagnostic.position
        first.setdefault((source.name, line, column, diagnostic.message), diagnostic)
    return tuple(first[key] for key in sorted(first))


def did_you_mean(word: str, candidates: Iterable[str]) -> str | None:
    """A hint that names the candidate closest to a misspelt word, if one is close."""
    return _closest(word, tuple(candidates))


@lru_cache(maxsize=64)  # each instance of a module repeats its mistakes
def _closest(word: str, candidates: tuple[str, ...]) -> str | None:
    import difflib  # only a faulty spec pays for this import

    if len(word) > _EXCERPT_WIDTH or len(candidates) > _MOST_CANDIDATES:
        return None
    by_lower_case = {name.lower(): name for name in sorted(candidates)}
    word = word.lower()
    # A word that is cut short may be further off than one with wrong letters.
    akin = [x for x in by_lower_case if x.startswith(word) or word.startswith(x)]
    close = difflib.get_close_matches(word, by_lower_case, n=1, cutoff=0.7)
    close = close or difflib.get_close_matches(word, akin, n=1, cutoff=0.6)
    return f"did you mean `{by_lower_case[close[0]]}`?" if close else None


def quoted_list(names: Iterable[object]) -> str:
    return ", ".join(f"`{name}`" for name in names)
