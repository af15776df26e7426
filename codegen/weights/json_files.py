"""Reads the JSON files of a `transformers` model, with the place of each key."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from codegen.diagnostics import Diagnostic, Position, Source, SpecError
from codegen.spec import limits
from codegen.spec.files import read_bytes
from codegen.spec.yaml_errors import TOO_DEEP

Keys = tuple[str, ...]
_PLACED_LEVELS = 2  # no setting lies deeper
_TOKEN = re.compile(
    rf"""
      "(?P<text>[^"\\]*(?:\\.[^"\\]*)*)"?(?P<colon>\s*:)?
    | (?P<opener>[\[{{])
    | (?P<closer>[\]}}])
    | (?<![0-9])(?P<long_number>[0-9]{{{limits.MAX_NUMBER_LENGTH + 1}}})
    """,
    re.VERBOSE,
)


class JsonFile:
    """A file that holds one object. Of a repeated key, the last counts."""

    def __init__(self, path: Path) -> None:
        self._source = Source(str(path))
        self._text = ""
        data = read_bytes(path, self.position(()))
        if len(data) > limits.MAX_FILE_BYTES:
            limit = f"{limits.MAX_FILE_BYTES:,} bytes"
            raise self._error(0, f"the file passes the size limit of {limit}")
        self._decode(data)
        self._offsets = self._scan()
        self.values = self._parse()

    def position(self, keys: Keys) -> Position:
        """Of the last key, inside the others. If it is absent, of what would hold it."""
        if not keys:
            return Position(self._source)
        if keys not in self._offsets:
            return self.position(keys[:-1])
        return self._position_at(self._offsets[keys])

    def _decode(self, data: bytes) -> None:
        encoding = json.detect_encoding(data)
        self._text = re.sub("\r\n?", "\n", data.decode(encoding, "replace"))
        self._source = Source(self._source.name, tuple(self._text.split("\n")))
        try:
            data.decode(encoding)
        except UnicodeDecodeError as error:
            message = f"the file is not readable as text: {error.reason}"
            offset = self._text.index("\N{REPLACEMENT CHARACTER}")
            raise self._error(offset, message, "save it as UTF-8") from None

    def _scan(self) -> dict[Keys, int]:
        """Where each key starts. This checks the limits, which `json` does not have."""
        offsets = {}
        keys: list[str] = []  # the latest at each open level
        for count, token in enumerate(_TOKEN.finditer(self._text), 1):
            if token["opener"]:
                keys.append("")
            elif token["closer"]:
                del keys[-1:]
            elif token["colon"]:
                keys[-1:] = [token["text"]]
                if len(keys) <= _PLACED_LEVELS:
                    offsets[tuple(keys)] = token.start()
            if problem := _passed_limit(token, count, len(keys)):
                raise self._error(token.start(), problem)
        return offsets

    def _parse(self) -> dict[str, Any]:
        if not self._text.strip():
            raise self._error(0, "the file is empty")
        try:
            values = json.loads(self._text)
        except json.JSONDecodeError as error:
            reason = re.sub("( starting)? at$", "", error.msg)
            is_whole = self._text.count("{") <= self._text.count("}")
            hint = None if is_whole else "a `{` is never closed: is the file cut short?"
            raise self._error(error.pos, f"invalid JSON: {reason}", hint) from None
        if not isinstance(values, dict):
            raise self._error(0, "the file holds no JSON object")
        return values

    def _position_at(self, offset: int) -> Position:
        line = self._text.count("\n", 0, offset) + 1
        return Position(self._source, line, offset - self._text.rfind("\n", 0, offset))

    def _error(self, offset: int, message: str, hint: str | None = None) -> SpecError:
        return SpecError([Diagnostic(self._position_at(offset), message, hint)])


def _passed_limit(token: re.Match[str], count: int, depth: int) -> str | None:
    if count > limits.MAX_TOKENS:
        return f"the file passes the limit of {limits.MAX_TOKENS:,} texts and brackets"
    if depth > limits.MAX_NESTING:
        return TOO_DEEP
    if token["long_number"]:
        return f"this number passes the limit of {limits.MAX_NUMBER_LENGTH} digits"
    if token["colon"] and len(token["text"]) > limits.MAX_NAME_LENGTH:
        return f"this key passes the limit of {limits.MAX_NAME_LENGTH} characters"
    return None
