"""Reads one file on its own, before includes and overrides.

The results are immutable and cached, since a sweep reads one spec thousands of times.
"""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path

from codegen.diagnostics import Diagnostic, Position, SpecError
from codegen.spec import limits
from codegen.spec.collector import collector_paused
from codegen.spec.definitions import Definitions, read_definitions
from codegen.spec.document import NOTHING_READ, Size, load_counted
from codegen.spec.interface import read_inputs, read_outputs
from codegen.spec.networks import read_network
from codegen.spec.nodes import Pairs, Scalar, describe
from codegen.spec.report import Report, section
from codegen.spec.signatures import recognised
from codegen.spec.syntax import Constant, Spec
from codegen.spec.values import to_expression
from codegen.spec.yaml_errors import net_dict_problem, refuse_python_net_dict

FORMAT_VERSION = 1
INITIALIZER_SETS = ("netgen", "torch")
_SPEC_KEYS = (
    "netgen",
    "description",
    "include",
    "initializers",
    "params",
    "dims",
    "inputs",
    "modules",
    "network",
    "outputs",
    "losses",
)


def read_bytes(path: Path, wanted_at: Position) -> bytes:
    """The file, or just enough of it to show that it is too large."""
    try:
        with path.open("rb") as file:
            data = file.read(limits.MAX_FILE_BYTES + 1)
    except OSError as error:
        message = f"cannot read `{path}`: {error.strerror}"
        raise SpecError([Diagnostic(wanted_at, message)]) from None
    if content := recognised(data):
        message = f"cannot read `{path}`: it is {content}"
        raise SpecError([Diagnostic(wanted_at, message)])
    return data


@lru_cache(maxsize=16)
@collector_paused()
def parse_main_file(data: bytes, name: str) -> tuple[Spec, Definitions]:
    root, size, report = _read_root(data, name, NOTHING_READ)
    definitions = read_definitions(root, size, report)
    inputs = read_inputs(root, report)
    description = report.description(root)
    initializers = _read_initializers(root, report)
    network = losses = None
    if "network" in root.pairs:
        network = read_network("network", root.pairs["network"], report)
    elif not report.is_fatal:
        hint = "list the layers under `network:`"
        report.error(root.position, "the spec has no `network`", hint)
    if section(root, "losses") is not None:
        losses = read_network("losses", root.pairs["losses"], report)
        report.is_fatal |= losses is None
    outputs = read_outputs(root, (network or root).position, report)
    if network is None or report.is_fatal:
        raise SpecError(report.problems)
    spec = Spec(
        root.position,
        definitions.params,
        definitions.dims,
        inputs,
        definitions.modules,
        network,
        outputs,
        losses.layers if losses else {},
        description,
        tuple(report.problems),
        initializers=initializers,
    )
    return spec, definitions


@lru_cache(maxsize=limits.MAX_INCLUDES)
@collector_paused()
def parse_included_file(
    data: bytes, name: str, before: Size
) -> tuple[Definitions, tuple[Diagnostic, ...]]:
    root, size, report = _read_root(data, name, before)
    definitions = read_definitions(root, size, report)
    if report.is_fatal:
        raise SpecError(report.problems)
    return definitions, tuple(report.problems)


def _read_root(data: bytes, name: str, before: Size) -> tuple[Pairs, Size, Report]:
    root, problems, size = load_counted(data, name, before)
    if not isinstance(root, Pairs):
        refuse_python_net_dict(root.position.source)
        message = f"a spec must be a mapping, found {describe(root)}"
        hint = "it has keys such as `dims:`, `inputs:` and `network:`"
        raise SpecError([Diagnostic(root.position, message, hint)])
    _check_version(root)
    if _is_net_dict(root):
        raise SpecError([net_dict_problem(root.position)])
    report = Report(problems)
    report.is_fatal = report.check_keys(root, _SPEC_KEYS, "the spec")
    return root, size, report


def _read_initializers(root: Pairs, report: Report) -> str:
    node = section(root, "initializers")
    if isinstance(node, Scalar) and node.text in INITIALIZER_SETS:
        return node.text
    if node is not None:
        message = f"`initializers` must be `netgen` or `torch`, found {describe(node)}"
        report.error(node.position, message)
    return "netgen"


def _check_version(root: Pairs) -> None:
    """Refuses at once: what is wrong in this format may be right in a newer one."""
    node = section(root, "netgen")
    if node is None:
        return
    value = to_expression(node)
    version = value.value if isinstance(value, Constant) else None
    if type(version) is not int or version < 1:
        message = f"`netgen` must be a format version, found {describe(node)}"
        hint = f"write `netgen: {FORMAT_VERSION}`"
        raise SpecError([Diagnostic(node.position, message, hint)])
    if version > FORMAT_VERSION:
        message = (
            f"the spec has format {version}, "
            f"but this netgen reads only format {FORMAT_VERSION}"
        )
        raise SpecError([Diagnostic(node.position, message, "upgrade netgen")])


def _is_net_dict(root: Pairs) -> bool:
    """Whether layers stand where the sections should."""
    if any(key in root.pairs for key in ("network", "modules")):
        return False
    return any(
        key not in _SPEC_KEYS and isinstance(value, Pairs) and "class" in value.pairs
        for key, (_, value) in root.pairs.items()
    )
