"""Turns PyYAML's syntax errors into messages that name the cause and the cure."""

from __future__ import annotations

import re

import yaml

from codegen.diagnostics import Diagnostic, Position, Source, SpecError
from codegen.spec import limits, words

TOO_DEEP = f"the file passes the nesting limit of {limits.MAX_NESTING}"
_SPACED_PREFIX = re.compile(r"\b(?:prev|base)$")
_PYTHON_NET_DICT = re.compile(r"network\s*=\s*(?:\{|dict\()")


def explain(error: yaml.MarkedYAMLError, source: Source) -> Diagnostic:
    refuse_python_net_dict(source)
    position = _position(error.problem_mark, source)
    if "nesting" in (error.problem or ""):  # the scanner reads ahead of our own check
        return Diagnostic(position, TOO_DEEP)
    line = "".join(source.lines[position.line - 1 : position.line])
    before, after = line[: position.column - 1], line[position.column - 1 :]
    in_flow = "flow" in (error.context or "")
    if after.startswith("\t") or ("\t" in before and before.isspace()):
        message = "YAML does not allow a tab here"
        return Diagnostic(position, message, "indent with spaces")
    if after.startswith(":") and (prefix := _SPACED_PREFIX.search(before)):
        message = f"the space after `{prefix[0]}:` makes this a YAML mapping"
        return Diagnostic(position, message, words.PREFIX_HINT)
    if in_flow and before.count("(") > before.count(")"):
        message = "inside `{...}` or `[...]` a comma or a bracket ends the value"
        return Diagnostic(position, message, 'quote it: "f(x, axes=[a, b])"')
    hint = None
    if words.TYPOGRAPHIC_QUOTES.intersection(line):
        hint = words.PLAIN_QUOTES_HINT
    elif after.startswith(":"):
        hint = "check the indentation, and quote a text that holds `: `"
    notes = []
    if error.context and error.context_mark:
        notes.append(f"{error.context} at {_position(error.context_mark, source)}")
    return Diagnostic(position, f"invalid YAML: {error.problem}", hint, tuple(notes))


def refuse_python_net_dict(source: Source) -> None:
    """Called on a file that is no YAML mapping: it may be a RETURNN config."""
    for number, line in enumerate(source.lines, start=1):
        if _PYTHON_NET_DICT.match(line):
            raise SpecError([net_dict_problem(Position(source, number))])


def net_dict_problem(position: Position) -> Diagnostic:
    return Diagnostic(
        position,
        "this looks like a RETURNN net dict, not a spec",
        "a spec is YAML, with its layers under `network:`, beside `dims:` and `inputs:`",
    )


def _position(mark: yaml.Mark | None, source: Source) -> Position:
    return (
        Position(source, mark.line + 1, mark.column + 1) if mark else Position(source)
    )
