"""The escape hatch: a layer that the user writes in Python."""

from __future__ import annotations

from collections.abc import Sequence

from codegen.dims import BEAM, Dim
from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.references import Setting
from codegen.lowering.values import Value, dtype_code
from codegen.pycode.build import call, joined
from codegen.pycode.tree import Expression


@lowers("python", options="function shape dtype lengths kwargs version")
def python(op: Op) -> Code:
    function = op.options["function"]
    op.model.imports.setdefault(function.partition(":")[0], op.node.position)
    rows = op.dims[:2] if BEAM in op.dims else ()
    arguments = []
    for x in op.inputs:
        arguments.append(_one_row_each(op, op.masked(x), rows))
        for dim in x.dims:
            if dim.is_dynamic and op.options["lengths"]:
                arguments.append(_one_row_each(op, op.lens(dim), rows))
    keywords = {name: Setting(v, name) for name, v in op.options["kwargs"] or ()}
    shape = [joined("*", map(op.size, rows))] if rows else []
    shape += map(op.size, op.dims[len(rows) :])
    code = call(function.replace(":", "."), *arguments, **keywords)
    code = call("checked_result", function, code, dtype_code(op.dtype), shape)
    if rows:
        code = call("split_axis", code, axis=0, sizes=op.shape(rows))
    return op.masked(Value(code, op.dims, op.dtype))  # the padding may hold NaN


def _one_row_each(op: Op, x: Value, rows: Sequence[Dim]) -> Expression:
    """`x` with the hypotheses of a search as rows of its batch."""
    if not set(rows) & set(x.dims):
        return x.code
    return call("merge_axes", op.broadcast(x, (*rows, *x.without(*rows))), axis=0)
