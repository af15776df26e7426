"""Reads a weight map into one flat list of rules."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from codegen.diagnostics import Diagnostic, Position, Source, SpecError, did_you_mean
from codegen.spec.document import load_document
from codegen.spec.files import read_bytes
from codegen.spec.limits import MAX_NAME_LENGTH
from codegen.spec.nodes import Items, Node, Pair, Pairs, Scalar, describe, is_empty
from codegen.spec.report import Report
from codegen.spec.shipped import PREFIX, is_shipped
from codegen.weights.limits import MAX_MAP_LEVELS, MAX_RULES, MAX_WILDCARDS

WILDCARD = re.compile(r"<(\w+)>")
_SHIPPED = Path(__file__).with_name("maps")
_SIBLINGS = ("scale", "plus", "copy_of")
_KEYS = ("to", "map", "transpose", "scale_axis", *_SIBLINGS)


@dataclass(frozen=True)
class Rule:
    """From one of their tensors to some of our weights. Names may have wildcards.

    Attributes:
        ours: The parts of its last axis. With none, the tensor is unused.
        transpose: For each of our axes, theirs. True reverses them.
        scale: The lengths of a weight norm, one for each index of `scale_axis`.
        plus: A tensor that is added to it.
        copy_of: The tensor that it must equal, if the model has no weight for it.
    """

    theirs: str
    ours: tuple[str, ...] = ()
    transpose: tuple[int, ...] | bool = False
    scale: str = ""
    scale_axis: int = 0
    plus: str = ""
    copy_of: str = ""

    def under(self, theirs: str, ours: str) -> Rule:
        siblings: dict[str, Any] = {key: getattr(self, key) for key in _SIBLINGS}
        siblings = {key: x and _joined(theirs, x) for key, x in siblings.items()}
        return replace(
            self,
            theirs=_joined(theirs, self.theirs),
            ours=tuple(_joined(ours, path) for path in self.ours),
            **siblings,
        )


def _joined(*parts: str) -> str:
    return ".".join(filter(None, parts))


def read_map(name: str) -> list[Rule]:
    """From a file, or from `netgen:NAME`."""
    start = Position(Source(name))
    if is_shipped(name):
        return _Reader({}).named(name, start)
    if PREFIX + name in shipped_maps() and not Path(name).exists():
        raise _error(start, "there is no such file", f"did you mean `{PREFIX}{name}`?")
    sections = _sections(Path(name), name)
    if "weights" not in sections:
        raise _error(start, "the map has no `weights`")
    own = _pairs(sections["maps"].value).pairs if "maps" in sections else {}
    return _Reader(own).rules(sections["weights"].value)


@cache
def shipped_maps() -> dict[str, Pair]:
    files = (_sections(path, path.name) for path in sorted(_SHIPPED.glob("*.yaml")))
    return {
        PREFIX + name: pair
        for sections in files
        for name, pair in _pairs(sections["maps"].value).pairs.items()
    }


def _sections(path: Path, name: str) -> Mapping[str, Pair]:
    root, problems = load_document(read_bytes(path, Position(Source(name))), name)
    if problems:
        raise SpecError(problems)
    return _with_keys(_pairs(root), ("description", "weights", "maps"), "a map")


def _with_keys(node: Pairs, known: tuple[str, ...], owner: str) -> Mapping[str, Pair]:
    report = Report(())
    report.check_keys(node, known, owner)
    if report.problems:
        raise SpecError(report.problems)
    return node.pairs


def _error(position: Position, message: str, hint: str | None = None) -> SpecError:
    return SpecError([Diagnostic(position, message, hint)])


def _pairs(node: Node) -> Pairs:
    if not isinstance(node, Pairs):
        raise _error(node.position, f"expected a mapping, found {describe(node)}")
    return node


def _text(node: Node) -> str:
    if not isinstance(node, Scalar):
        raise _error(node.position, f"expected a name, found {describe(node)}")
    return node.text


def _axis(node: Node) -> int:
    if not re.fullmatch("[0-9]", _text(node)):
        raise _error(node.position, f"expected an axis from 0, found {describe(node)}")
    return int(_text(node))


class _Reader:
    def __init__(self, own: Mapping[str, Pair]) -> None:
        self._maps = {**shipped_maps(), **own}
        self._open: list[str] = []
        self._depth = self._count = 0

    def named(self, name: str, position: Position) -> list[Rule]:
        if name not in self._maps:
            hint = did_you_mean(name, self._maps) or did_you_mean(
                PREFIX + name, self._maps
            )
            raise _error(position, f"there is no map `{name}`", hint)
        if name in self._open:
            raise _error(position, f"the map `{name}` uses itself")
        self._open.append(name)
        rules = self.rules(self._maps[name].value)
        self._open.pop()
        return rules

    def rules(self, node: Node) -> list[Rule]:
        if self._depth == MAX_MAP_LEVELS:
            message = f"maps pass the limit of {MAX_MAP_LEVELS} levels"
            raise _error(node.position, message)
        self._depth += 1
        rules = []
        for theirs, pair in _pairs(node).pairs.items():
            self._count += _count_paths(pair.value)
            if self._count > MAX_RULES:
                message = f"the map passes the limit of {MAX_RULES:,} rules"
                raise _error(pair.position, message)
            for rule in self._of_entry(theirs, pair.value):
                _check_names(rule, pair.position)
                _check_wildcards(rule, pair.position)
                rules.append(rule)
        self._depth -= 1
        return rules

    def _of_entry(self, theirs: str, value: Node) -> Iterator[Rule]:
        if not isinstance(value, Pairs):
            yield Rule(theirs, _paths(value))
            return
        entries = {k: x.value for k, x in _with_keys(value, _KEYS, "a rule").items()}
        if "map" not in entries:
            yield _rule(theirs, entries, value.position)
            return
        if others := sorted(entries.keys() - {"map", "to"}):
            raise _error(value.position, f"a rule with `map` takes no `{others[0]}`")
        inner, ours = entries["map"], _text(entries["to"]) if "to" in entries else ""
        if isinstance(inner, Scalar):
            rules = self.named(inner.text, inner.position)
        else:
            rules = self.rules(inner)
        yield from (rule.under(theirs, ours) for rule in rules)


def _count_paths(rule: Node) -> int:
    """At least one."""
    if isinstance(rule, Pairs) and "to" in rule.pairs:
        rule = rule.pairs["to"].value
    return max(len(rule.items), 1) if isinstance(rule, Items) else 1


def _paths(node: Node) -> tuple[str, ...]:
    if isinstance(node, Items):
        return tuple(map(_text, node.items))
    return () if is_empty(node) else (_text(node),)


def _rule(theirs: str, entries: Mapping[str, Node], position: Position) -> Rule:
    if not entries.keys() & {"to", "copy_of"}:
        raise _error(
            position, "a rule needs `to`", "for an unused tensor, write `null`"
        )
    for key in _SIBLINGS:
        if key in entries and (is_empty(entries[key]) or not _text(entries[key])):
            raise _error(entries[key].position, f"`{key}` needs the name of a tensor")
    if theirs in (_text(entries[key]) for key in _SIBLINGS if key in entries):
        raise _error(position, f"the rule for `{theirs}` names that tensor itself")
    if "scale_axis" in entries and "scale" not in entries:
        raise _error(position, "`scale_axis` needs `scale`")
    return Rule(
        theirs,
        _paths(entries["to"]) if "to" in entries else (),
        _transpose(entries["transpose"]) if "transpose" in entries else False,
        scale_axis=_axis(entries["scale_axis"]) if "scale_axis" in entries else 0,
        **{key: _text(entries[key]) for key in _SIBLINGS if key in entries},
    )


def _transpose(node: Node) -> tuple[int, ...] | bool:
    if isinstance(node, Scalar) and node.text.lower() in ("true", "false"):
        return node.text.lower() == "true"
    axes = tuple(map(_axis, node.items)) if isinstance(node, Items) else ()
    if not axes or sorted(axes) != list(range(len(axes))):
        message = "`transpose` must be true, or list each axis once, as in [2, 3, 1, 0]"
        raise _error(node.position, message)
    return axes


def _check_names(rule: Rule, position: Position) -> None:
    for name in (rule.theirs, *rule.ours, rule.scale, rule.plus, rule.copy_of):
        if len(name) > MAX_NAME_LENGTH:
            message = f"a name passes the limit of {MAX_NAME_LENGTH} characters"
            raise _error(position, message)
        if not name.isprintable():
            raise _error(position, f"{name!a} cannot be the name of a tensor")
    if len(set(rule.ours)) < len(rule.ours):
        raise _error(position, f"the rule for `{rule.theirs}` has one path twice")


def _check_wildcards(rule: Rule, position: Position) -> None:
    own = WILDCARD.findall(rule.theirs)
    if any(len(WILDCARD.findall(x)) > MAX_WILDCARDS for x in (rule.theirs, *rule.ours)):
        raise _error(position, f"a name passes the limit of {MAX_WILDCARDS} wildcards")
    if len(set(own)) < len(own):
        message = f"`{rule.theirs}` has one wildcard twice"
        raise _error(position, message, "give that of an inner map another name")
    for name in (*rule.ours, rule.scale, rule.plus, rule.copy_of):
        if strangers := sorted(set(WILDCARD.findall(name)) - set(own)):
            raise _error(
                position, f"`{rule.theirs}` has no wildcard `<{strangers[0]}>`"
            )
