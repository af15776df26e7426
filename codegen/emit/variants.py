"""Finds the different methods among those of a class's instances, and names them."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from codegen.emit.methods import Method
from codegen.ir.nodes import Scope
from codegen.lowering.references import Variable
from codegen.pycode.names import Names

METHOD_NAMES = (
    "__call__",
    "losses",
    "search",
    "start",
    "before_loop",
    "step",
    "after_loop",
)


@dataclass
class Variant:
    """Methods that have one text, but for their holes.

    `shown` has, for each of them, the variables whose dims its lines show.
    """

    name: str = ""
    methods: list[Method] = field(default_factory=list)
    shown: list[tuple[Variable | None, ...]] = field(default_factory=list)
    by_instance: dict[Scope, list[Method]] = field(default_factory=dict)


def find_variants(methods: Iterable[Method], attributes: Names) -> list[Variant]:
    variants: dict[Hashable, Variant] = {}
    for method in sorted(methods, key=lambda each: each.function.label != "__call__"):
        scope = method.function.scope
        lines, shown = zip(*method.lines(), strict=True)
        key: Hashable = ("__call__", method.signature, lines)
        if key not in variants:  # else a step, say, does just what a call does
            key = (method.function.label, method.signature, lines)
        known = variants[key].by_instance.get(scope) if key in variants else None
        if known and known[0].holes != method.holes:
            key = (key, tuple(method.holes))  # an instance has one value for each hole
        variant = variants.setdefault(key, Variant())
        variant.methods.append(method)
        variant.shown.append(shown)
        variant.by_instance.setdefault(scope, []).append(method)
    _name(variants.values(), attributes)
    order = {name: place for place, name in enumerate(METHOD_NAMES)}
    order |= {"initial_state": order["start"], "finish": order["after_loop"]}
    return sorted(variants.values(), key=lambda v: order.get(v.name, len(order)))


def _name(variants: Iterable[Variant], attributes: Names) -> None:
    """The plainest gets the usual name, and each other one says how it differs."""
    usual: dict[str, Method] = {}
    fallbacks: dict[str, str] = {}
    for variant in sorted(variants, key=_plainness):
        method = variant.methods[0]
        function = method.function
        plain = usual.setdefault(function.label, method)
        verb = function.label.strip("_")
        more = [name for name in method.result_names if name not in plain.result_names]
        if plain is method:
            variant.name = attributes.claim(function.label)
            fallbacks[verb] = function.name
        elif function.name != fallbacks[verb]:
            variant.name = attributes.take(function.name)
        elif more and len(function.results) > len(plain.function.results):
            variant.name = attributes.take(f"{verb}_with_{'_and_'.join(more[:2])}")
        else:
            words = (verb, "for", *function.scope.path)
            variant.name = attributes.take("_".join(words))
        for each in variant.methods:
            each.function.name = variant.name


def _plainness(variant: Variant) -> tuple[int, int]:
    return len(variant.methods[0].function.results), -len(variant.by_instance)
