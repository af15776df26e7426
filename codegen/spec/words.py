"""What may be a name, and the words that may not."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Mapping

from codegen.spec import limits

CONSTANT_WORDS: Mapping[str, bool | float | None] = {
    "true": True,
    "True": True,
    "false": False,
    "False": False,
    "null": None,
    "inf": math.inf,
}
OPERATOR_WORDS = frozenset({"and", "or", "not"})
RESERVED_WORDS = OPERATOR_WORDS.union(CONSTANT_WORDS)

TYPOGRAPHIC_QUOTES = frozenset("‘’‚“”„«»")
PLAIN_QUOTES_HINT = "replace the typographic quotes with plain ones, \" or '"
LIBRARY_HINT = "write it without a space, as in `netgen:conformer`"
PREFIX_HINT = "write `prev:name` and `base:name` without a space after the colon"
PLAIN_SPACE_HINT = "it holds a non-breaking space; type a plain one"
SPACE_MESSAGE = "a key needs a space after its colon"
# `out_dim:hidden`, which YAML reads as one text.
UNSPACED_KEY = re.compile(r"(?!prev:|base:)(\w+):(\S.*)")
_TWO_NUMBERS = re.compile(r"(-?\d+), ?(\d+(?:e-?\d+)?)")


def normalised(name: str) -> str:
    """One spelling of an accented name, whichever the editor saved."""
    if len(name) > 4 * limits.MAX_NAME_LENGTH:  # no name, and its accents sort slowly
        return name
    return unicodedata.normalize("NFC", name)


def is_name(text: str) -> bool:
    return text.isidentifier() and text not in RESERVED_WORDS


def decimal_comma_hint(text: str) -> str | None:
    """For `0,1`, which is one number in much of the world."""
    match = _TWO_NUMBERS.fullmatch(text)
    if match is None:
        return None
    left, right = match.groups()
    return f"write `{left}.{right}` for one number, or `[{left}, {right}]` for a list"


def list_hint(text: str) -> str | None:
    """For a text with Python's tuples, such as `(2, 2)`: the same with lists."""
    result = list(text)
    openers: list[int] = []
    with_comma = set()
    for index, character in enumerate(text):
        if character in "([":
            openers.append(index)
        elif character == "," and openers:
            with_comma.add(openers[-1])
        elif character in ")]" and openers:
            start = openers.pop()
            is_call = start > 0 and ("_" + text[start - 1]).isidentifier()
            if start in with_comma and not is_call:
                result[start], result[index] = "[]"
    listed = "".join(result)
    return f"write `{listed}`" if listed != text else None
