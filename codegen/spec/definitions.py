"""Reads what a file offers to those that include it: params, dims and modules."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from codegen.diagnostics import Position
from codegen.spec import words
from codegen.spec.document import Size
from codegen.spec.networks import read_network
from codegen.spec.nodes import Pair, Pairs, Scalar, describe, is_damaged
from codegen.spec.report import Report
from codegen.spec.syntax import Entry, ModuleSpec
from codegen.spec.values import to_entry

_MODULE_KEYS = ("description", "inputs", "params", "dims", "network")


@dataclass(frozen=True, eq=False)
class Definitions:
    """What one file defines itself, and the files that it includes."""

    includes: tuple[Scalar, ...]
    params: Mapping[str, Entry]
    dims: Mapping[str, Entry]
    modules: Mapping[str, ModuleSpec]
    size: Size  # of this file and of those that were read before it


def read_definitions(root: Pairs, size: Size, report: Report) -> Definitions:
    modules = {}
    for name, pair in report.definitions(root, "modules", "a module").items():
        if module := _read_module(name, pair, report):
            modules[name] = module
        else:
            report.is_fatal = True
    return Definitions(
        tuple(report.listed(root, "include", "file names")),
        _read_entries(root, "params", "a param", report),
        _read_entries(root, "dims", "a dim", report),
        modules,
        size,
    )


def _read_entries(
    owner: Pairs, key: str, kind: str, report: Report
) -> dict[str, Entry]:
    pairs = report.definitions(owner, key, kind)
    # A damaged value would pass for text, and be refused again at each use.
    report.is_fatal |= any(is_damaged(pair.value) for pair in pairs.values())
    return {name: to_entry(name, pair) for name, pair in pairs.items()}


def _read_module(name: str, pair: Pair, report: Report) -> ModuleSpec | None:
    node = pair.value
    hint = "a module has `inputs: [x]` and a `network`"
    if not isinstance(node, Pairs):
        message = f"module `{name}` must be a mapping, found {describe(node)}"
        report.error(node.position, message, hint)
        return None
    if report.check_keys(node, _MODULE_KEYS, f"module `{name}`"):
        return None
    for key in ("network", "inputs"):
        if key not in node.pairs:
            report.error(pair.position, f"module `{name}` has no `{key}`", hint)
            return None
    inputs = _read_module_inputs(node, report)
    params = _read_entries(node, "params", "a param", report)
    dims = _read_entries(node, "dims", "a dim", report)
    description = report.description(node)
    network = read_network("network", node.pairs["network"], report)
    if network is None:
        return None
    return ModuleSpec(name, pair.position, inputs, params, dims, network, description)


def _read_module_inputs(module: Pairs, report: Report) -> dict[str, Position]:
    inputs: dict[str, Position] = {}
    for item in report.listed(module, "inputs", "names"):
        name = words.normalised(item.text)
        report.check_name(name, item.position, "an input")
        if name in inputs:
            report.fatal(item.position, f"the input `{name}` is repeated")
        inputs[name] = item.position
    return inputs
