"""Reads what a model takes and gives: its inputs and its outputs."""

from __future__ import annotations

import keyword
import unicodedata

from codegen.diagnostics import Diagnostic, Position, did_you_mean, quoted_list
from codegen.spec.nodes import Items, Pair, Pairs, Scalar, describe, is_damaged
from codegen.spec.report import Report, section
from codegen.spec.syntax import Entry, Expr, InputSpec, Name
from codegen.spec.values import to_entry, to_expression

DTYPES = ("float32", "int32", "int64", "bool")
_INDEX_DTYPES = ("int32", "int64")
_INPUT_KEYS = ("shape", "dtype", "sparse", "description")
# An input is a keyword argument of the generated methods, beside these.
_TAKEN_NAMES = ("training", "beam_size", "options", "state", "self", "tf")
_INPUT_EXAMPLE = "write `{shape: [batch, time, feature]}`"


def read_inputs(root: Pairs, report: Report) -> dict[str, InputSpec]:
    return {
        name: _read_input(name, pair, report)
        or InputSpec(name, pair.position, None, "float32")
        for name, pair in report.definitions(root, "inputs", "an input").items()
    }


def _read_input(name: str, pair: Pair, report: Report) -> InputSpec | None:
    _check_input_name(name, pair.position, report)
    node = pair.value
    if not isinstance(node, Pairs):
        message = f"input `{name}` must be a mapping, found {describe(node)}"
        report.error(node.position, message, _INPUT_EXAMPLE)
        return None
    if report.check_keys(node, _INPUT_KEYS, f"input `{name}`"):
        return None
    if any(is_damaged(option.value) for option in node.pairs.values()):
        return None
    sparse_node = section(node, "sparse")
    sparse = None if sparse_node is None else to_expression(sparse_node)
    shape = _read_shape(name, pair.position, node, report)
    dtype = _read_dtype(node, sparse is not None, report)
    description = report.description(node)
    if shape is None or dtype is None:
        return None
    return InputSpec(name, pair.position, shape, dtype, sparse, description)


def _check_input_name(name: str, position: Position, report: Report) -> None:
    in_python = unicodedata.normalize("NFKC", name)  # as Python compares identifiers
    message = f"an input cannot be called `{name}`"
    if keyword.iskeyword(in_python) or in_python == "__debug__":
        report.error(position, message, "it is a Python keyword; choose another name")
    elif in_python in _TAKEN_NAMES:
        hint = "the generated model uses this name itself; choose another"
        report.error(position, message, hint)


def _read_shape(
    name: str, position: Position, node: Pairs, report: Report
) -> tuple[Expr, ...] | None:
    shape = section(node, "shape")
    if isinstance(shape, Items):
        return tuple(map(to_expression, shape.items))
    if shape is None:
        report.error(position, f"input `{name}` has no `shape`", _INPUT_EXAMPLE)
    else:
        message = f"`shape` must be a list of dims, found {describe(shape)}"
        report.error(shape.position, message, _INPUT_EXAMPLE)
    return None


def _read_dtype(node: Pairs, is_sparse: bool, report: Report) -> str | None:
    allowed = _INDEX_DTYPES if is_sparse else DTYPES
    dtype = section(node, "dtype")
    if dtype is None:
        return allowed[0]
    text = dtype.text if isinstance(dtype, Scalar) else ""
    if text in allowed:
        return text
    report.error(
        dtype.position,
        f"the `dtype` of {'a sparse' if is_sparse else 'an'} input must be one of "
        f"{quoted_list(allowed)}, found {describe(dtype)}",
        did_you_mean(text, allowed),
    )
    return None


def read_outputs(root: Pairs, network: Position, report: Report) -> dict[str, Entry]:
    node = section(root, "outputs")
    if node is None:
        return {
            "output": Entry("output", network, Name(network, ("output",)), "output")
        }
    if isinstance(node, Pairs):
        named = report.definitions(root, "outputs", "an output")
        return {name: to_entry(name, pair) for name, pair in named.items()}
    outputs: dict[str, Entry] = {}
    for item in report.listed(root, "outputs", "layer names"):
        value = to_expression(item)
        if not isinstance(value, Name) or value.prev or value.base:
            message = f"`outputs` must list layer names, found {describe(item)}"
            hint = "for an expression, make `outputs` a mapping: `name: expression`"
            report.error(item.position, message, hint)
        elif (name := str(value)) in outputs:
            message = f"the output `{name}` is repeated"
            note = f"it is first given at {outputs[name].position}"
            report.problems.append(Diagnostic(item.position, message, notes=(note,)))
        else:
            outputs[name] = Entry(name, item.position, value, item.text)
    return outputs
