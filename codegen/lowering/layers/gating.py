"""Functions that combine several features into one."""

from __future__ import annotations

from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.values import Value
from codegen.pycode.build import call
from codegen.pycode.tree import Expression, Name


@lowers("glu", options="gate axis")
def glu(op: Op) -> Code:
    name = op.options["gate"]
    gate = None if name == "sigmoid" else Name(name)
    return _on_last_axis(op, "gated_linear_unit", gate=gate)


@lowers("maxout", options="pieces axis")
def maxout(op: Op) -> Code:
    return _on_last_axis(op, "max_of_pieces", pieces=op.option("pieces"))


def _on_last_axis(op: Op, function: str, **keywords: Expression | None) -> Value:
    x, axis = op.x, op.options["axis"]
    code = call(function, x.with_last(axis), **keywords)
    return Value(code, (*x.without(axis), op.dims[x.axis(axis)]))
