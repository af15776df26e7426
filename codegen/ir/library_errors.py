"""Takes a mistake in a module of the library to the line of the user's that caused it."""

from __future__ import annotations

import re

from codegen.diagnostics import Mistake, Position
from codegen.ir.nodes import Scope
from codegen.spec.shipped import is_shipped


def word_at(position: Position) -> str:
    source, line, column = position
    text = source.lines[line - 1] if 0 < line <= len(source.lines) else ""
    word = re.compile(r"\w+").match(text, column - 1)
    return word[0] if word else ""


def as_the_users(
    mistake: Mistake, position: Position, scope: Scope | None
) -> tuple[Mistake, Position, Scope | None]:
    """Follows the setting at fault out of each instance. Any other mistake stays."""
    origin = position
    for instance in scope.outwards() if scope else ():
        if not is_shipped(position.source.name):
            break
        if instance.spec and instance.module:
            position, scope = _setting(instance, position), instance.parent
    if position is origin:
        return mistake, position, scope
    # Other hints ask for options of a layer that the user cannot reach.
    hint = mistake.hint if (mistake.hint or "").startswith("did you mean") else None
    notes = (*mistake.notes, f"this is found in the library, at {origin}")
    return Mistake(mistake.message, hint=hint, notes=notes), position, scope


def _setting(instance: Scope, position: Position) -> Position:
    """Where the instance sets the param at `position`, or else where it stands."""
    assert instance.spec and instance.module
    name, defaults = word_at(position), dict(instance.module.params)
    while name not in instance.spec.options and name in defaults:
        name = word_at(defaults.pop(name).value.position)
    entry = instance.spec.options.get(name)
    return entry.value.position if entry else instance.spec.position
