"""What may be a name, and the words that may not."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Mapping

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
PREFIX_HINT = "write `prev:name` and `base:name` without a space after the colon"


def normalised(name: str) -> str:
    """One spelling of an accented name, whichever the editor saved."""
    return unicodedata.normalize("NFC", name)


def is_name(text: str) -> bool:
    return text.isidentifier() and text not in RESERVED_WORDS
