"""Builds the tree of a YAML document, with its aliases and merge keys resolved.

It reads the parser's events: PyYAML's own composer recurses in C, where no limit on
nesting can stop it.
"""

from __future__ import annotations

import json
from typing import Any, NamedTuple, NoReturn

import yaml

from codegen.diagnostics import Diagnostic, Position, Source, SpecError
from codegen.spec import limits, slips, words
from codegen.spec.nodes import Items, Node, Pair, Pairs, Scalar, describe
from codegen.spec.tokens import count_tokens
from codegen.spec.yaml_errors import TOO_DEEP, explain


class Size(NamedTuple):
    """How much of a spec and its includes has been read."""

    bytes: int = 0
    tokens: int = 0


NOTHING_READ = Size()
_SHORTEN_HINT = "use a module or `repeat` for what recurs"


def load_document(data: bytes, name: str) -> tuple[Node, list[Diagnostic]]:
    """The root of the only document in `data`, and the mistakes that spared the rest."""
    return load_counted(data, name, NOTHING_READ)[:2]


def load_counted(
    data: bytes, name: str, before: Size
) -> tuple[Node, list[Diagnostic], Size]:
    """Like `load_document`, for one of the files that share the limits on size."""
    byte_count = before.bytes + len(data)
    if byte_count > limits.MAX_FILE_BYTES:
        what = "with this include, the spec" if before.bytes else "the file"
        message = f"{what} passes the size limit of {limits.MAX_FILE_BYTES:,} bytes"
        raise SpecError([Diagnostic(Position(Source(name)), message)])
    # PyYAML decodes the bytes itself. This copy only serves positions and excerpts.
    encoding = json.detect_encoding(data)
    source = Source(name, _lines(data.decode(encoding, "replace")))
    builder = _TreeBuilder(data, source, before.tokens)
    try:
        return builder.document(), builder.problems, Size(byte_count, builder.size)
    except yaml.MarkedYAMLError as error:
        raise SpecError([explain(error, source)]) from None
    except UnicodeDecodeError:  # PyYAML lets this through for `%` escapes in a tag
        raise SpecError([_tag_problem(Position(source))]) from None
    except yaml.reader.ReaderError as error:
        # Only PyYAML's own reader counts characters, and only in text that it decoded.
        above = _lines(
            data.decode(encoding, "replace")[: error.position]
            if error.encoding == "unicode"
            else data[: error.position].decode(encoding, "ignore")
        )
        position = Position(source, len(above), len(above[-1]) + 1)
        message = f"the file is not readable as text: {error.reason}"
        raise SpecError([Diagnostic(position, message, "save it as UTF-8")]) from None


def _loader() -> Any:
    """libyaml's is many times as fast, but PyYAML can be built without it."""
    return getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def _lines(text: str) -> tuple[str, ...]:
    """As YAML counts them; `splitlines` knows more line breaks."""
    for line_break in ("\r\n", "\r", "\x85", "\u2028", "\u2029"):
        text = text.replace(line_break, "\n")
    return tuple(text.split("\n"))


def _tag_problem(position: Position) -> Diagnostic:
    hint = "remove the word that starts with `!`"
    return Diagnostic(position, "a spec has no use for YAML tags", hint)


class _TreeBuilder:
    def __init__(self, data: bytes, source: Source, size: int) -> None:
        self.problems: list[Diagnostic] = []
        self.size = size  # in tokens, with aliases written out
        self._source = source
        self._events = yaml.parse(data, _loader())
        # Each anchor's node, with its size and its height when aliases are written out.
        self._anchors: dict[str, tuple[Node, int, int]] = {}
        self._aliased_size = 0
        self._deepest = 0

    def document(self) -> Node:
        root: Node | None = None
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                content = next(self._events)
                if root is None:
                    root = self._node(content, 0)
                elif getattr(content, "value", None) != "":  # a last `---` is harmless
                    self._refuse(
                        event,
                        "a second YAML document starts here",
                        "a spec is one document: remove `---`, or use `include`",
                    )
        return root or Scalar(Position(self._source), "", "", 1, 1)

    def _node(self, event: Any, depth: int) -> Node:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        if event.tag is not None:
            self.problems.append(_tag_problem(self._position(event)))
        if event.anchor is None:
            return self._content(event, depth)
        size, deepest, self._deepest = self.size, self._deepest, depth
        node = self._content(event, depth)
        self._anchors[event.anchor] = node, self.size - size, self._deepest - depth
        self._deepest = max(deepest, self._deepest)
        return node

    def _content(self, event: Any, depth: int) -> Node:
        position = self._position(event)
        is_scalar = type(event) is yaml.ScalarEvent
        self.size += count_tokens(event.value) if is_scalar else 1
        if self.size > limits.MAX_TOKENS:
            self._refuse_size(event)
        if is_scalar:
            end: Any = event.end_mark
            style = event.style or ""
            return Scalar(position, event.value, style, end.line + 1, end.column + 1)
        self._reach(depth + 1, event)
        children = []
        while not isinstance(child := next(self._events), yaml.CollectionEndEvent):
            children.append(self._node(child, depth + 1))
        if isinstance(event, yaml.SequenceStartEvent):
            if event.flow_style:
                children = slips.join_cut_items(children, self.problems)
            items = [slips.join_spaced_prefix(i, self.problems) for i in children]
            return Items(position, items)
        pairs = list(zip(children[::2], children[1::2], strict=True))
        if event.flow_style:
            pairs = slips.join_cut_values(pairs, self.problems)
        return Pairs(position, self._by_key(pairs))

    def _alias(self, event: Any, depth: int) -> Node:
        if event.anchor not in self._anchors:
            self._refuse(
                event,
                f"the alias `*{event.anchor}` has no anchor",
                f"a value marked `&{event.anchor}` must end before this place",
            )
        node, size, height = self._anchors[event.anchor]
        self._reach(depth + height, event)
        self.size += size
        self._aliased_size += size
        if self._aliased_size > limits.MAX_ALIAS_EXPANSION:
            self._refuse(
                event,
                "aliases pass the expansion limit of "
                f"{limits.MAX_ALIAS_EXPANSION:,} tokens",
                _SHORTEN_HINT,
            )
        if self.size > limits.MAX_TOKENS:
            self._refuse_size(event)
        return node

    def _refuse_size(self, event: Any) -> NoReturn:
        message = f"the spec passes the size limit of {limits.MAX_TOKENS:,} tokens"
        hint = (
            f"{_SHORTEN_HINT}; one expression has a limit of "
            f"{limits.MAX_EXPRESSION_TERMS:,} terms"
        )
        self._refuse(event, message, hint)

    def _by_key(self, pairs: list[tuple[Node, Node]]) -> dict[str, Pair]:
        own: dict[str, Pair] = {}
        for key, value in pairs:
            if not isinstance(key, Scalar):
                message = f"a key must be a name, found {describe(key)}"
                self.problems.append(Diagnostic(key.position, message))
            elif (name := words.normalised(key.text)) in own:
                message = f"the key `{name}` is repeated"
                note = f"it is first given at {own[name].position}"
                self.problems.append(Diagnostic(key.position, message, notes=(note,)))
            else:
                own[name] = Pair(key.position, value)
        if "<<" in own:
            self._merge(own.pop("<<").value, own)
        return own

    def _merge(self, merged: Node, own: dict[str, Pair]) -> None:
        for node in merged.items if isinstance(merged, Items) else [merged]:
            if isinstance(node, Pairs):
                for name, pair in node.pairs.items():
                    own.setdefault(name, pair)
            else:
                message = f"`<<` merges mappings, found {describe(node)}"
                problem = Diagnostic(node.position, message, "write `<<: *anchor`")
                raise SpecError([*self.problems, problem])

    def _reach(self, depth: int, event: Any) -> None:
        self._deepest = max(self._deepest, depth)
        if depth > limits.MAX_NESTING:
            self._refuse(event, TOO_DEEP)

    def _position(self, event: Any) -> Position:
        mark = event.start_mark
        return Position(self._source, mark.line + 1, mark.column + 1)

    def _refuse(self, event: Any, message: str, hint: str | None = None) -> NoReturn:
        problem = Diagnostic(self._position(event), message, hint)
        raise SpecError([*self.problems, problem])
