"""Reads networks and their layers."""

from __future__ import annotations

from codegen.diagnostics import did_you_mean
from codegen.spec import words
from codegen.spec.nodes import (
    Items,
    Pair,
    Pairs,
    Scalar,
    describe,
    is_damaged,
    is_empty,
)
from codegen.spec.report import Report
from codegen.spec.syntax import LayerSpec, NetworkSpec
from codegen.spec.values import to_entry

_NETWORK_KEYS = ("network", "then", "else")


def read_network(key: str, pair: Pair, report: Report) -> NetworkSpec | None:
    """The layers under `key`, or None after a report that it holds something else."""
    node = pair.value
    if not isinstance(node, Pairs):
        if not is_damaged(node):
            message = f"`{key}` must map names to layers, found {describe(node)}"
            report.error(node.position, message, f"write `{key}: {{output: ...}}`")
        return None
    if "class" in node.pairs and "from" in node.pairs and "output" not in node.pairs:
        message = f"`{key}` must map names to layers, but this is a single layer"
        hint = f"give it a name: `{key}: {{output: {{class: ...}}}}`"
        report.error(node.position, message, hint)
        return None
    layers = {}
    for name, layer in node.pairs.items():
        report.check_name(name, layer.position, "a layer")
        layers[name] = _read_layer(name, layer, report) or LayerSpec(
            name, layer.position, None, layer.position, {}
        )
    return NetworkSpec(pair.position, layers)


def _read_layer(name: str, pair: Pair, report: Report) -> LayerSpec | None:
    node = pair.value
    if isinstance(node, Pairs):
        return _read_long_form(name, pair, node, report)
    if is_damaged(node):
        return None
    if isinstance(node, Items) or is_empty(node):
        report.error(
            pair.position,
            f"layer `{name}` must be an expression or a mapping with a `class`, "
            f"found {describe(node)}",
            "to join layers, write `concat(a, b)`" if isinstance(node, Items) else None,
        )
        return None
    options = {"expr": to_entry("expr", pair)}
    return LayerSpec(name, pair.position, "eval", node.position, options)


def _read_long_form(
    name: str, pair: Pair, node: Pairs, report: Report
) -> LayerSpec | None:
    class_node = _read_class(name, pair, node, report)
    description = report.description(node)
    is_sound = True
    options, networks = {}, {}
    for key, option in node.pairs.items():
        if key in _NETWORK_KEYS:
            if network := read_network(key, option, report):
                networks[key] = network
            else:
                is_sound = False
        elif is_damaged(option.value):
            is_sound = False
        elif key not in ("class", "description"):
            options[key] = to_entry(key, option)
    if class_node is None or not is_sound:
        return None
    return LayerSpec(
        name,
        pair.position,
        words.normalised(class_node.text),
        class_node.position,
        options,
        networks,
        description,
    )


def _read_class(name: str, pair: Pair, node: Pairs, report: Report) -> Scalar | None:
    if "class" not in node.pairs:
        _report_missing_class(name, pair, node, report)
        return None
    value = node.pairs["class"].value
    if isinstance(value, Scalar) and value.text.isidentifier():
        return value
    if not is_damaged(value):
        found = describe(value)
        is_quoted = words.TYPOGRAPHIC_QUOTES.intersection(found)
        report.error(
            value.position,
            f"`class` must name a layer class or a module, found {found}",
            words.PLAIN_QUOTES_HINT if is_quoted else None,
        )
    return None


def _report_missing_class(name: str, pair: Pair, node: Pairs, report: Report) -> None:
    message = f"layer `{name}` has no `class`"
    for key, option in node.pairs.items():
        if words.TYPOGRAPHIC_QUOTES.intersection(key):
            hint: str | None = words.PLAIN_QUOTES_HINT
        elif "\xa0" in key:
            hint = words.PLAIN_SPACE_HINT
        elif key.startswith("class:"):
            hint = words.SPACE_MESSAGE
        else:
            hint = did_you_mean(key, ["class"])
        if hint:
            report.error(option.position, f"{message}, but a key `{key}`", hint)
            return
    hint = "add one, such as `class: linear`, or write the layer as an expression"
    report.error(pair.position, message, hint)
