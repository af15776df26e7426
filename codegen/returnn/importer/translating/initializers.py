"""RETURNN's initialisers, which are names, numbers, mappings or Python calls."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from codegen.returnn.importer.problems import Unsupported
from codegen.returnn.importer.reading.option_forms import NUMBER, TEXT
from codegen.returnn.importer.translating.functions import invoke
from codegen.returnn.importer.translating.snippets import parse_python
from codegen.returnn.importer.translating.tensors import call, unless

# By their names in lower case, without `_` and `initializer`.
_PLAIN = {
    **{name: name for name in ("zeros", "ones")},
    **{
        author + form: f"{author}_{form}"
        for author in ("glorot", "he", "lecun")
        for form in ("uniform", "normal")
    },
    "xavier": "glorot_uniform",
}
_DISTRIBUTIONS = {"normal": "truncated_normal", "untruncated_normal": "normal"}


def translate_initializer(given: Any) -> str | float:
    if isinstance(given, int | float):
        return given or "zeros"
    name, arguments, options = _parsed(given)
    name = name.lower().replace("_", "").removesuffix("initializer")
    options = {k: v for k, v in options.items() if k not in ("seed", "dtype")}
    if name in _PLAIN and not arguments and not options:
        return _PLAIN[name]
    if name not in _WITH_OPTIONS:
        raise Unsupported(f"`{given}` is no known initialiser")
    return invoke(name, _WITH_OPTIONS[name], arguments, options)


def _parsed(given: Any) -> tuple[str, list[Any], dict[str, Any]]:
    if isinstance(given, dict):
        options = dict(given)
        return str(options.pop("class", "")), [], options
    node = parse_python(str(given))
    if not isinstance(node, ast.Call):
        return ast.unparse(node).rpartition(".")[2], [], {}
    return (
        ast.unparse(node.func).rpartition(".")[2],
        [_literal(argument) for argument in node.args],
        {str(word.arg): _literal(word.value) for word in node.keywords},
    )


def _literal(node: ast.expr) -> Any:
    try:
        return ast.literal_eval(node)
    except (TypeError, ValueError):
        raise Unsupported(f"`{ast.unparse(node)}` is no plain value") from None


def _real(value: Any) -> float:
    return float(NUMBER.check("argument", value))


def _variance_scaling(
    scale: float = 1.0, mode: str = "fan_in", distribution: str = "truncated_normal"
) -> str:
    mode, distribution = TEXT.check("mode", mode), TEXT.check(
        "distribution", distribution
    )
    distribution = _DISTRIBUTIONS.get(distribution, distribution)
    return call(
        "variance_scaling",
        scale=_real(scale),
        mode=unless(mode, "fan_in"),
        distribution=unless(distribution, "truncated_normal"),
    )


def _normal(name: str) -> Any:
    return lambda mean=0.0, stddev=1.0: call(
        name, mean=unless(_real(mean), 0), stddev=_real(stddev)
    )


_WITH_OPTIONS: dict[str, Callable[..., str | float]] = {
    "variancescaling": _variance_scaling,
    "randomnormal": _normal("normal"),
    "truncatednormal": _normal("truncated_normal"),
    "randomuniform": lambda minval=0.0, maxval=1.0: call(
        "uniform", min=_real(minval), max=_real(maxval)
    ),
    "constant": lambda value=0.0: _real(value),
    "orthogonal": lambda gain=1.0: call("orthogonal", gain=_real(gain)),
}
