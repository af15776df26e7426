"""Writes a spec as a person would: one line for each layer that fits on one."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator, Mapping
from textwrap import TextWrapper
from typing import Any

from codegen.diagnostics import printable

WIDTH = 110
_SECTIONS = "netgen description include params dims inputs modules network".split()
# Mappings whose keys are names that the spec defines. Each entry gets its own line.
_NETWORKS = frozenset({"network", "then", "else"})
_PLAIN = re.compile(r"(?:[\w(.+]|-(?=\S))(?:[\w ()\[\],.+\-*/%<>=!']|:(?=\w))*(?<! )")
_WORD = re.compile(r"[\w.]+")
_ENDS_A_FLOW_SCALAR = re.compile(r"[,\[\]]")


def to_yaml(spec: Mapping[str, Any]) -> str:
    """The text of a spec that is given as dicts, lists, texts and numbers."""
    known = [key for key in _SECTIONS if key in spec]
    sections = [
        "\n".join(_section(key, spec[key]))
        for key in [*known, *(key for key in spec if key not in known)]
        if key == "network" or spec[key] not in (None, "", {}, [])
    ]
    return "\n\n".join(sections) + "\n"


def _section(key: str, value: Any) -> Iterator[str]:
    if key == "modules":
        modules = ("\n".join(_entry(name, x, 1)) for name, x in value.items())
        yield "modules:\n" + "\n\n".join(modules)
    else:
        yield from _entry(key, value, 0, spread=True)


def _entry(key: str, value: Any, depth: int, spread: bool = False) -> Iterator[str]:
    """`key: value`. With `spread`, a mapping has a line for each entry."""
    indent = "  " * depth
    head = f"{indent}{_scalar(key)}:"
    if not isinstance(value, Mapping | list | tuple):
        yield f"{head} {_scalar(value)}"
        return
    line = f"{head} {_flow(value)}"
    if not value:
        yield line
    elif not isinstance(value, Mapping):
        if len(line) <= WIDTH:
            yield line
        elif all(isinstance(item, str) and _WORD.fullmatch(item) for item in value):
            wrapper = TextWrapper(
                WIDTH, f"{indent}  ", f"{indent}   ", break_long_words=False
            )
            yield head
            yield from wrapper.wrap(_flow(value))
        else:
            yield head
            yield from (f"{indent}  -  {_flow(item, nested=False)}" for item in value)
    elif spread or len(line) > WIDTH or _has_network(value):
        yield head
        for name, item in _in_order(value, spread):
            yield from _entry(name, item, depth + 1, not spread and name in _NETWORKS)
    else:
        yield line


def _has_network(layer: Mapping[str, Any]) -> bool:
    return any(isinstance(layer.get(key), Mapping) for key in _NETWORKS)


def _in_order(mapping: Mapping[str, Any], are_names: bool) -> list[tuple[str, Any]]:
    """A layer starts with what it is and reads, and ends with its networks."""
    rank = {"class": -2, "from": -1, **dict.fromkeys(_NETWORKS, 1)}
    items = list(mapping.items())
    return items if are_names else sorted(items, key=lambda x: rank.get(x[0], 0))


def _flow(value: Any, nested: bool = True) -> str:
    if isinstance(value, Mapping):
        items = _in_order(value, "class" not in value)
        return "{" + ", ".join(f"{_flow(k)}: {_flow(v)}" for k, v in items) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_flow, value)) + "]"
    return _scalar(value, nested)


def _scalar(value: Any, in_flow: bool = False) -> str:
    """A text is quoted only for YAML's sake: a spec reads `"1"` as it reads `1`."""
    if isinstance(value, float):
        if math.isinf(value):
            return "inf" if value > 0 else "-inf"
        return re.sub(r"e(-?)\+?0*", r"e\1", repr(float(value)))
    if not isinstance(value, str):
        return json.dumps(value)
    if _PLAIN.fullmatch(value) and not (in_flow and _ENDS_A_FLOW_SCALAR.search(value)):
        return value
    return f'"{printable(_escape(value))}"'


def _escape(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"')
