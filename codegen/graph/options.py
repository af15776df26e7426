"""Reads the options of a layer, each once, against its class's declaration."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

from codegen.diagnostics import Mistake, did_you_mean, quoted_list
from codegen.graph.values import Environment, NodeFinder, at, later
from codegen.layers.declaration import Option
from codegen.layers.kinds import TEXT
from codegen.spec.syntax import Constant, Entry, Name


def read_option(
    entry: Entry, option: Option, environment: Environment, find_node: NodeFinder | None
) -> Any:
    """The option's value in its normal form, or a `Lazy` that will give it."""
    expr, kind = entry.value, option.kind
    word = str(expr) if isinstance(expr, Name) else None
    value: Any
    if word is not None and word in kind.keywords:
        value = word
    elif kind is TEXT and entry.text is not None and not _is_null(entry):
        is_param = word is not None and environment.entry_of_param(word)
        value = environment.evaluate(expr) if is_param else entry.text
    else:
        value = environment.evaluate(expr, find_node)
    if value is None and option.default is None:
        return None
    return later(partial(at, expr.position, kind.convert), value)


def _is_null(entry: Entry) -> bool:
    return isinstance(entry.value, Constant) and entry.value.value is None


def unknown_option(entry: Entry, owner: str, known: Iterable[str]) -> Mistake:
    known = sorted(known)
    hint = did_you_mean(entry.name, known)
    if entry.name == "n_out" and "out_dim" in known:
        hint = "did you mean `out_dim`?"
    return Mistake(
        f"`{owner}` has no option `{entry.name}`",
        hint=hint or (f"its options are {quoted_list(known)}" if known else None),
        position=entry.position,
    )
