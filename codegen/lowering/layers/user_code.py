"""The escape hatch: a layer that the user writes in Python."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from codegen.dims import BEAM, Dim
from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.references import Setting
from codegen.lowering.values import Value, dtype_code
from codegen.pycode.build import call, joined
from codegen.pycode.tree import Expression, Name

_SHARED_OPTIONS = "shape dtype lengths kwargs version"


@lowers("python", options=f"function {_SHARED_OPTIONS}")
def python(op: Op) -> Code:
    function, keywords = _imported(op, "function"), _keywords(op)
    return _applied(op, "function", lambda given: call(function, *given, **keywords))


@lowers("python_module", options=f"module {_SHARED_OPTIONS}")
def python_module(op: Op) -> Code:
    make: Expression = Name(_imported(op, "module"))
    if keywords := _keywords(op):
        make = call("functools.partial", make, **keywords)
    block = op.block("UserModule", op.init, make)
    return _applied(
        op,
        "module",
        lambda given: call("run_module", block, *given, training=op.training),
    )


def _imported(op: Op, option: str) -> str:
    module, _, name = op.options[option].partition(":")
    op.model.imports.setdefault(module, op.node.position)
    return f"{module}.{name}"


def _keywords(op: Op) -> dict[str, Setting]:
    return {name: Setting(value, name) for name, value in op.options["kwargs"] or ()}


def _applied(
    op: Op, option: str, apply: Callable[[list[Expression]], Expression]
) -> Code:
    rows = op.dims[:2] if BEAM in op.dims else ()
    arguments = []
    for x in op.inputs:
        arguments.append(_one_row_each(op, op.masked(x), rows))
        for dim in x.dims:
            if dim.is_dynamic and op.options["lengths"]:
                arguments.append(_one_row_each(op, op.lens(dim), rows))
    shape = [joined("*", map(op.size, rows))] if rows else []
    shape += map(op.size, op.dims[len(rows) :])
    code = call(
        "checked_result",
        op.options[option],
        apply(arguments),
        dtype_code(op.dtype),
        shape,
    )
    if rows:
        code = call("split_axis", code, axis=0, sizes=op.shape(rows))
    return op.masked(Value(code, op.dims, op.dtype))  # the padding may hold NaN


def _one_row_each(op: Op, x: Value, rows: Sequence[Dim]) -> Expression:
    """`x` with the hypotheses of a search as rows of its batch."""
    if not set(rows) & set(x.dims):
        return x.code
    return call("merge_axes", op.broadcast(x, (*rows, *x.without(*rows))), axis=0)
