"""Reads a model's `config.json`, and keeps track of the settings that were heeded."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from codegen.diagnostics import Diagnostic, Position, Source, SpecError, quoted_list
from codegen.weights.foreign import read_json

T = TypeVar("T")
_MOST = 2**31 - 1
_ACTIVATIONS = {
    **{name: name for name in ("gelu", "relu", "relu6", "mish", "tanh", "swish")},
    **dict.fromkeys(("gelu_new", "gelu_fast", "gelu_pytorch_tanh"), "gelu_tanh"),
    "silu": "swish",
}


def is_whole(value: object, least: int = 1) -> bool:
    return type(value) is int and least <= value <= _MOST


def is_number(value: Any, least: float = 0, below: float = math.inf) -> bool:
    return type(value) in (int, float) and least <= value < min(below, 1e30)


class Settings:
    """A setting that is absent or null has its default."""

    def __init__(self, values: Mapping[str, Any], source: Source) -> None:
        self.values, self._source = values, source
        self._heeded: set[str] = set()

    @classmethod
    def of_file(cls, path: Path) -> Settings:
        values, data = read_json(path)
        text = data.decode(json.detect_encoding(data), "replace")
        return cls(values, Source(str(path), tuple(text.splitlines())))

    def position(self, key: str) -> Position:
        for number, line in enumerate(self._source.lines, 1):
            if (column := line.find(f'"{key}"')) >= 0:
                return Position(self._source, number, column + 1)
        return Position(self._source)

    def error(self, key: str, problem: str, hint: str | None = None) -> SpecError:
        value = json.dumps(self.values[key]) if key in self.values else "missing"
        shown = value if len(value) <= 60 else f"{value[:57]}..."
        message = f"`{key}` is {shown}: {problem}"
        return SpecError([Diagnostic(self.position(key), message, hint)])

    def get(self, key: str, default: T, fits: Callable[[Any], bool], kind: str) -> T:
        self._heeded.add(key)
        value: T | None = self.values.get(key)
        if value is None:
            return default
        if not fits(value):
            raise self.error(key, f"expected {kind}")
        return value

    def whole(self, key: str, default: int, least: int = 1) -> int:
        kind = f"a whole number of at least {least}"
        return self.get(key, default, lambda x: is_whole(x, least), kind)

    def wholes(self, key: str, default: list[int], least: int = 1) -> list[int]:
        def fits(x: Any) -> bool:
            return all(is_whole(n, least) for n in (x if isinstance(x, list) else [x]))

        found = self.get(key, default, fits, f"whole numbers of at least {least}")
        return found if isinstance(found, list) else [found]

    def number(self, key: str, default: float, least: float = 0) -> float:
        kind = f"a number of at least {least:g}"
        return self.get(key, default, lambda x: is_number(x, least), kind)

    def rate(self, key: str, default: float) -> float:
        return self.get(key, default, lambda x: is_number(x, 0, 1), "a rate below 1")

    def flag(self, key: str, default: bool) -> bool:
        return self.get(key, default, lambda x: type(x) is bool, "true or false")

    def word(self, key: str, default: str, known: Iterable[str]) -> str:
        words = list(known)
        return self.get(
            key, default, words.__contains__, f"one of {quoted_list(words)}"
        )

    def activation(self, key: str, default: str) -> str:
        return _ACTIVATIONS[self.word(key, default, _ACTIVATIONS)]

    def section(self, key: str) -> Settings:
        values = self.get(key, dict[str, Any](), lambda x: type(x) is dict, "an object")
        return Settings(values, self._source)

    def require(self, **usual: object) -> None:
        """For settings whose other values would change the function."""
        self._heeded.update(usual)
        for key, value in usual.items():
            if self.values.get(key) not in (None, value, {}):
                raise self.error(key, "netgen does not translate that")

    def pass_over(self, keys: str) -> None:
        """For settings that do not change what a call computes outside training."""
        self._heeded.update(keys.split())

    def unknown(self) -> list[str]:
        return sorted(x for x in self.values.keys() - self._heeded if x[:1] != "_")
