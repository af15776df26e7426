"""Reads a model's `config.json`, and keeps track of the settings that were heeded."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from codegen.diagnostics import Diagnostic, Position, SpecError, quoted_list
from codegen.spec.limits import MAX_LIST_ITEMS
from codegen.weights.json_files import JsonFile, Keys

T = TypeVar("T")
MAX_SETTINGS = MAX_STACKED_LAYERS = 1_000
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

    def __init__(self, file: JsonFile, keys: Keys = ()) -> None:
        """`keys` lead to an object inside the file."""
        self._file, self._keys = file, keys
        self._heeded: set[str] = set()
        self.values = file.values
        for key in keys:
            self.values = self.values.get(key) or {}
        if len(self.values) > MAX_SETTINGS:
            message = f"the object passes the limit of {MAX_SETTINGS:,} settings"
            raise SpecError([Diagnostic(file.position(keys), message)])

    def position(self, key: str) -> Position:
        return self._file.position((*self._keys, key))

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

    def layers(self, key: str, default: int) -> int:
        count = self.whole(key, default)
        if count > MAX_STACKED_LAYERS:
            raise self.error(key, f"its limit is {MAX_STACKED_LAYERS:,}")
        return count

    def wholes(self, key: str, default: list[int], least: int = 1) -> list[int]:
        def fits(x: Any) -> bool:
            return all(is_whole(n, least) for n in (x if isinstance(x, list) else [x]))

        found = self.get(key, default, fits, f"whole numbers of at least {least}")
        if not isinstance(found, list):
            return [found]
        if len(found) > MAX_LIST_ITEMS:
            raise self.error(key, f"it passes the limit of {MAX_LIST_ITEMS:,} items")
        return found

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
        self.get(key, None, lambda x: type(x) is dict, "an object")
        return Settings(self._file, (*self._keys, key))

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
