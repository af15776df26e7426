"""RETURNN's initialisers, which are names, numbers, mappings or Python calls."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import Any

from codegen.importer.problems import Unsupported
from codegen.importer.tensors import call, unless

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
    try:
        name, arguments, options = _parsed(given)
        name = name.lower().replace("_", "").removesuffix("initializer")
        options = {k: v for k, v in options.items() if k not in ("seed", "dtype")}
        if name in _PLAIN and not arguments and not options:
            return _PLAIN[name]
        return _WITH_OPTIONS[name](*arguments, **options)
    except (AttributeError, KeyError, SyntaxError, TypeError, ValueError):
        raise Unsupported(f"`{given}` is no known initialiser") from None


def _parsed(given: Any) -> tuple[str, list[Any], dict[Any, Any]]:
    if isinstance(given, dict):
        return given["class"], [], {k: v for k, v in given.items() if k != "class"}
    node = ast.parse(given.strip(), mode="eval").body
    if not isinstance(node, ast.Call):
        return given.rpartition(".")[2], [], {}
    return (
        ast.unparse(node.func).rpartition(".")[2],
        [ast.literal_eval(argument) for argument in node.args],
        {word.arg: ast.literal_eval(word.value) for word in node.keywords},
    )


def _variance_scaling(
    scale: float = 1.0, mode: str = "fan_in", distribution: str = "truncated_normal"
) -> str:
    distribution = _DISTRIBUTIONS.get(distribution, distribution)
    return call(
        "variance_scaling",
        scale=float(scale),
        mode=unless(mode, "fan_in"),
        distribution=unless(distribution, "truncated_normal"),
    )


def _normal(name: str) -> Any:
    return lambda mean=0.0, stddev=1.0: call(
        name, mean=unless(float(mean), 0), stddev=float(stddev)
    )


_WITH_OPTIONS: dict[str, Callable[..., str | float]] = {
    "variancescaling": _variance_scaling,
    "randomnormal": _normal("normal"),
    "truncatednormal": _normal("truncated_normal"),
    "randomuniform": lambda minval=0.0, maxval=1.0: call(
        "uniform", min=float(minval), max=float(maxval)
    ),
    "constant": lambda value=0.0: float(value),
    "orthogonal": lambda gain=1.0: call("orthogonal", gain=float(gain)),
}
