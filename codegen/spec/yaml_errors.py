"""Turns PyYAML's syntax errors into messages that name the cause and the cure."""

from __future__ import annotations

import re
import string

import yaml

from codegen.diagnostics import Diagnostic, Position, Source, SpecError
from codegen.spec import limits, words

TOO_DEEP = f"the file passes the nesting limit of {limits.MAX_NESTING}"
_SPACED_PREFIX = re.compile(r"\b(?:prev|base)$")
_SPACED_LIBRARY = re.compile(r"\binclude: +netgen$")
_KEY_AFTER_VALUE = re.compile(r"(?:^|\s)(\w+)$")
_BRACKETS_AND_TEXTS = re.compile(r"""[][{}]|"[^"\n]*"|'[^'\n]*'|\s#.*""")
_NON_BREAKING = re.compile("(?:^ *|: ?)\xa0")
_PYTHON_NET_DICT = re.compile(r"network\s*=\s*(?:\{|dict\()")


def explain(error: yaml.MarkedYAMLError, source: Source) -> Diagnostic:
    position = _position(error.problem_mark, source)
    if "nesting" in (error.problem or ""):  # the scanner reads ahead of our own check
        return Diagnostic(position, TOO_DEEP)
    refuse_python_net_dict(source)
    line = "".join(source.lines[position.line - 1 : position.line])
    before, after = line[: position.column - 1], line[position.column - 1 :]
    in_flow = "flow" in (error.context or "")
    if after.startswith("\t") or ("\t" in before and before.isspace()):
        message = "YAML does not allow a tab here"
        return Diagnostic(position, message, "indent with spaces")
    if after.startswith("```"):
        message = "a Markdown fence is no part of a spec"
        return Diagnostic(position, message, "remove the lines that start with ```")
    if problem := _non_breaking_space(position):
        return problem
    if after.startswith(":") and (prefix := _SPACED_PREFIX.search(before)):
        message = f"the space after `{prefix[0]}:` makes this a YAML mapping"
        return Diagnostic(position, message, words.PREFIX_HINT)
    if after.startswith(":") and _SPACED_LIBRARY.search(before):
        message = "`netgen:` needs a name right after it"
        return Diagnostic(position, message, words.LIBRARY_HINT)
    context = _position(error.context_mark or error.problem_mark, source)
    if problem := _unspaced_key(position, context, in_flow):
        return problem
    if in_flow and (problem := _unclosed_bracket(context)):
        return problem
    if in_flow and before.count("(") > before.count(")"):
        message = "inside `{...}` or `[...]` a comma or a bracket ends the value"
        return Diagnostic(position, message, 'quote it: "f(x, axes=[a, b])"')
    hint = None
    if words.TYPOGRAPHIC_QUOTES.intersection(line):
        hint = words.PLAIN_QUOTES_HINT
    elif after.startswith(":") and in_flow and (key := _KEY_AFTER_VALUE.search(before)):
        hint = f"put a comma before `{key[1]}`, or quote a text that holds `: `"
    elif after.startswith(":"):
        hint = "check the indentation, and quote a text that holds `: `"
    elif "parsing a block" in (error.context or "") and not before.strip():
        return _misplaced_line(position)
    notes = []
    if error.context and error.context_mark:
        notes.append(f"{error.context} at {_position(error.context_mark, source)}")
    return Diagnostic(position, f"invalid YAML: {error.problem}", hint, tuple(notes))


def _non_breaking_space(position: Position) -> Diagnostic | None:
    """Text from a web page has them. YAML stumbles on that line, or on the next entry."""
    source = position.source
    for number in range(position.line, max(0, position.line - 5), -1):
        line = "".join(source.lines[number - 1 : number])
        if match := _NON_BREAKING.search(line):
            message = "YAML does not take a non-breaking space for a space"
            place = Position(source, number, match.end())
            return Diagnostic(place, message, "type a plain space here")
    return None


def _unspaced_key(
    position: Position, context: Position, in_flow: bool
) -> Diagnostic | None:
    """Outside brackets, YAML notices `out_dim:hidden` only on the next line."""
    source = position.source
    if in_flow:
        line = "".join(source.lines[position.line - 1 : position.line])
        before = line[: position.column - 1].rstrip(string.ascii_letters + "_")
        places = [(position.line, len(before))]
    else:
        numbers = (context.line, position.line, position.line - 1)
        lines = {n: source.lines[n - 1] for n in numbers if 0 < n <= len(source.lines)}
        places = [(number, _indent(text)) for number, text in lines.items()]
    for number, offset in places:
        line = "".join(source.lines[number - 1 : number])
        if match := words.UNSPACED_KEY.match(line, offset):
            colon = Position(source, number, match.end(1) + 1)
            return Diagnostic(colon, words.SPACE_MESSAGE, f"write `{match[1]}: ...`")
    return None


def _unclosed_bracket(opener: Position) -> Diagnostic | None:
    """YAML notices it lines later, at whatever cannot stand inside brackets."""
    rest = "\n".join(opener.source.lines[opener.line - 1 :])[opener.column - 1 :]
    closer = {"{": "}", "[": "]"}.get(rest[:1])
    if closer is None:
        return None
    depth = 0
    for token in _BRACKETS_AND_TEXTS.findall(rest):
        depth += (token == rest[0]) - (token == closer)
        if depth == 0:
            return None
    hint = f"add `{closer}` after its last entry"
    return Diagnostic(opener, f"this `{rest[0]}` is never closed", hint)


def _misplaced_line(position: Position) -> Diagnostic:
    above = position.source.lines[: position.line - 1]
    filled = [line for line in above if line.strip()[:1] not in ("", "#")]
    hint = "the entries of one mapping or list start in the same column"
    if filled:
        hint += f"; this line is indented by {position.column - 1}"
        hint += f", and the one above by {_indent(filled[-1])}"
    return Diagnostic(position, "the indentation does not fit the lines above", hint)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def refuse_python_net_dict(source: Source) -> None:
    """Called on a file that is no YAML mapping: it may be a RETURNN config."""
    for number, line in enumerate(source.lines, start=1):
        if _PYTHON_NET_DICT.match(line):
            raise SpecError([net_dict_problem(Position(source, number))])


def net_dict_problem(position: Position) -> Diagnostic:
    return Diagnostic(
        position,
        "this looks like a RETURNN net dict, not a spec",
        "a spec is YAML, with its layers under `network:`, beside `dims:` and `inputs:`; "
        "`netgen import` makes one of a net dict",
    )


def _position(mark: yaml.Mark | None, source: Source) -> Position:
    return (
        Position(source, mark.line + 1, mark.column + 1) if mark else Position(source)
    )
