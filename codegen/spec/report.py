"""Collects the mistakes of one file, and checks the forms that all sections share."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence

from codegen.diagnostics import (
    Diagnostic,
    Position,
    SpecError,
    did_you_mean,
    quoted_list,
)
from codegen.spec import limits, words
from codegen.spec.nodes import Items, Node, Pair, Pairs, Scalar, describe, is_empty


def stop_at_too_many(problems: Sequence[Diagnostic]) -> None:
    """Each hint is a search among names, so thousands would take minutes."""
    if len(problems) > limits.MAX_ERRORS:
        message = f"the spec is past the limit of {limits.MAX_ERRORS} errors in one run"
        last = Diagnostic(problems[limits.MAX_ERRORS].position, message)
        raise SpecError([*problems[: limits.MAX_ERRORS], last])


class Report:
    def __init__(self, problems: Iterable[Diagnostic]) -> None:
        self.problems = list(problems)
        # Once a definition is lost, later passes would only report its uses.
        self.is_fatal = False

    def error(self, position: Position, message: str, hint: str | None = None) -> None:
        self.problems.append(Diagnostic(position, message, hint))
        stop_at_too_many(self.problems)

    def fatal(self, position: Position, message: str, hint: str | None = None) -> None:
        self.error(position, message, hint)
        self.is_fatal = True

    def check_keys(self, node: Pairs, known: Collection[str], owner: str) -> bool:
        """Reports unknown keys. Tells whether one is a missing key, misspelt."""
        has_misspelling = False
        for key, pair in node.pairs.items():
            if key not in known:
                guess = did_you_mean(key, set(known) - set(node.pairs))
                has_misspelling |= guess is not None
                hint = guess or f"the keys are {quoted_list(known)}"
                self.error(pair.position, f"unknown key `{key}` in {owner}", hint)
        return has_misspelling

    def check_name(self, name: str, position: Position, kind: str) -> None:
        """A bad name is fatal, since no expression that uses it can be read."""
        if len(name) > limits.MAX_NAME_LENGTH:
            limit = limits.MAX_NAME_LENGTH
            return self.fatal(
                position, f"this name passes the limit of {limit} characters"
            )
        if words.is_name(name):
            return
        hint = "a name has letters, digits and `_`, and does not start with a digit"
        if name in words.RESERVED_WORDS:
            hint = "expressions give this word a meaning of its own"
        elif words.TYPOGRAPHIC_QUOTES.intersection(name):
            hint = words.PLAIN_QUOTES_HINT
        elif "\xa0" in name:
            hint = words.PLAIN_SPACE_HINT
        elif ":" in name:
            hint = words.SPACE_MESSAGE
        self.fatal(position, f"`{name}` cannot be the name of {kind}", hint)

    def definitions(self, owner: Pairs, key: str, kind: str) -> Mapping[str, Pair]:
        """An optional section that maps names to things of one kind."""
        node = section(owner, key)
        if node is None:
            return {}
        if not isinstance(node, Pairs):
            message = f"`{key}` must be a mapping, found {describe(node)}"
            self.fatal(node.position, message, "write one `name: value` on each line")
            return {}
        for name, pair in node.pairs.items():
            self.check_name(name, pair.position, kind)
        return node.pairs

    def listed(self, owner: Pairs, key: str, kind: str) -> Sequence[Scalar]:
        """An optional list of scalars. A single one needs no brackets."""
        node = section(owner, key)
        if node is None:
            return []
        scalars = []
        for item in node.items if isinstance(node, Items) else [node]:
            if not isinstance(item, Scalar) or not item.text:
                message = f"`{key}` must list {kind}, found {describe(item)}"
                is_library = isinstance(item, Pairs) and "netgen" in item.pairs
                hint = words.LIBRARY_HINT if is_library else None
                self.fatal(item.position, message, hint)
            elif item.damage:
                self.is_fatal = True
            else:
                scalars.append(item)
        return scalars

    def description(self, owner: Pairs) -> str:
        node = section(owner, "description")
        if isinstance(node, Scalar):
            return node.text.strip()
        if node is not None:
            message = f"`description` must be text, found {describe(node)}"
            self.error(node.position, message, "put it in quotes")
        return ""


def section(owner: Pairs, key: str) -> Node | None:
    """The value of a key. One left empty counts as absent."""
    pair = owner.pairs.get(key)
    return None if pair is None or is_empty(pair.value) else pair.value
