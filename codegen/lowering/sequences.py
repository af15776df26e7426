"""Applies a building block for whole sequences to a tensor with further axes."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from codegen.dims import Dim
from codegen.lowering.op import Op
from codegen.lowering.references import TENSOR, Variable
from codegen.lowering.statements import Define, Return
from codegen.lowering.values import Value
from codegen.pycode.build import NONE, between, call, subscript, tree
from codegen.pycode.tree import Expression, Name

# From the code of some sequences and that of their lengths, to that of the result.
Apply = Callable[[Expression, Expression], Expression]


def along(
    op: Op, x: Value, inner: Sequence[Dim], apply: Apply, result: Sequence[Dim]
) -> Value:
    """Applies code from `[batch, *inner]` to `[batch, *result]`, along `inner[0]`."""
    outer = x.without(*inner)
    x = x.transposed((*outer, *inner))
    if inner[0].is_dynamic:
        lens = op.lens(inner[0]).code
    else:
        rows = subscript(call("shape_of", x), between(stop=1)) if outer else tree([1])
        lens = call("equal_lens", rows, op.size(inner[0]))
    if [dim.kind for dim in outer] == ["batch"]:
        code = apply(x.code, lens)
    elif not outer:
        code = subscript(apply(subscript(x, NONE), lens), 0)
    else:
        code = call("per_sequence", _function(op, apply), x, lens, rank=len(inner))
    return Value(code, (*outer, *result))


def _function(op: Op, apply: Apply) -> Variable:
    """Defines a function of sequences and their lengths."""
    rows, lens = Variable(fixed="rows"), Variable(fixed="rows_lens")
    name = Variable([(*op.path, "rows")], Name("typing.Callable"))
    body = Return(op.origin, apply(rows, lens))
    op.add(Define(op.origin, TENSOR, [name], [rows, lens], [[body]]))
    return name
