"""Replaces params and dims by values from `--set` or from the library's caller."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping
from dataclasses import replace

from codegen.diagnostics import (
    Diagnostic,
    Position,
    Source,
    SpecError,
    did_you_mean,
    quoted_list,
)
from codegen.spec import limits, words
from codegen.spec.document import load_document
from codegen.spec.nodes import Pair
from codegen.spec.syntax import Constant, Entry, ListExpr, Spec
from codegen.spec.values import to_entry


def with_overrides(spec: Spec, overrides: Mapping[str, object]) -> Spec:
    params, dims = dict(spec.params), dict(spec.dims)
    refusals: list[Diagnostic] = []
    for key, value in overrides.items():
        name = words.normalised(key)
        position = Position(Source(origin_of(name)))
        if name not in params and name not in dims:
            refusals.append(_unknown(name, position, sorted({*params, *dims})))
            continue
        try:
            (params if name in params else dims)[name] = _entry(name, value, position)
        except SpecError as error:
            refusals += error.diagnostics
    if refusals:
        raise SpecError([*spec.problems, *refusals])
    texts = {words.normalised(key): _as_text(value) for key, value in overrides.items()}
    return replace(
        spec, params=params, dims=dims, overrides={**spec.overrides, **texts}
    )


def origin_of(name: str) -> str:
    """What messages call an override, in the place of a file's name."""
    return f"--set {name}"


def _as_text(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_as_text, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    return "null" if value is None else str(value)


def _unknown(name: str, position: Position, known: list[str]) -> Diagnostic:
    hint = did_you_mean(name, known) or f"it has {quoted_list(known) or 'none'}"
    return Diagnostic(position, f"the spec has no param or dim `{name}`", hint)


def _entry(name: str, value: object, position: Position, depth: int = 0) -> Entry:
    if isinstance(value, str):
        data = value.encode("utf-8", "surrogatepass")  # for PyYAML to refuse
        node, problems = load_document(data, position.source.name)
        if problems:
            raise SpecError(problems)
        return to_entry(name, Pair(node.position, node))
    if isinstance(value, list | tuple):
        if depth >= limits.MAX_NESTING:
            message = f"the value passes the nesting limit of {limits.MAX_NESTING}"
            raise SpecError([Diagnostic(position, message)])
        items = [_entry(name, item, position, depth + 1).value for item in value]
        return Entry(name, position, ListExpr(position, tuple(items)))
    return Entry(name, position, Constant(position, _constant(value, position)))


def _constant(value: object, position: Position) -> int | float | None:
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real) and not math.isnan(value):
        return float(value)
    found = "NaN" if isinstance(value, numbers.Real) else f"`{type(value).__name__}`"
    message = f"expected a number, a bool, None, a text or a list, found {found}"
    raise SpecError([Diagnostic(position, message)])
