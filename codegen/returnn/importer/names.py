"""RETURNN allows any text as a name; a spec does not."""

from __future__ import annotations

import re
from collections.abc import Container
from itertools import count

from codegen.spec.words import is_name, normalised


def valid_name(text: str) -> str:
    name = normalised(text)
    if is_name(name):
        return name
    name = re.sub(r"[^A-Za-z0-9_]+", "_", name).strip("_")
    return name if is_name(name) else f"layer_{name}"


def unique(name: str, taken: Container[str]) -> str:
    candidates = (f"{name}_{number}" if number > 1 else name for number in count(1))
    return next(candidate for candidate in candidates if candidate not in taken)
