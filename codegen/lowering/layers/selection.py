"""Layers that pick values, and that turn numbers into labels and back."""

from __future__ import annotations

from codegen.lowering.layers.elementwise import aligned_operands
from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.references import Setting
from codegen.lowering.values import Value
from codegen.pycode.build import call

_NEAR_OVERFLOW = 1e36


@lowers("where")
def where(op: Op) -> Code:
    condition, a, b = aligned_operands(op)
    # Only as `b` does a Python number take the dtype of the other side.
    result = Value(
        call("where", condition.as_tensor(), a.as_tensor(), b), op.dims, op.dtype
    )
    # A condition is often false throughout the padding, which has to stay finite.
    is_extreme = any(abs(x.constant or 0) > _NEAR_OVERFLOW for x in op.operands)
    return op.guarded(result, fill=0) if is_extreme else result


@lowers("gather", options="position axis")
def gather(op: Op) -> Code:
    x, position, axis = op.x, op.operands[1], op.options["axis"]
    if position.constant is not None and axis.is_static:
        return x.at(axis, position)
    rows = [dim for dim in x.without(axis) if dim in position.dims]
    own, rest = position.without(*rows), x.without(axis, *rows)
    code = call(
        "take_positions",
        op.masked(x, [axis]).transposed((*rows, axis, *rest)),
        position.as_tensor().cast("int32").transposed((*rows, *own)),
        axis=len(rows) if len(rows) != 1 else None,
    )
    return x.then(code, (*rows, *own, *rest))


@lowers("cast", options="dtype sparse")
def cast(op: Op) -> Code:
    x, labels = op.x.cast(op.dtype), op.options["sparse"]
    if labels is None:
        return x
    # Tables are indexed by the padding too, so that must hold labels as well.
    x, active = op.guarded(x, fill=0), op.active_rows()
    if active is not None and active.dims[0] not in x.dims:
        # A loop may go on after its last row has ended, and its step index with it.
        x = x.then(call("where", call("reduce_any", active), x, 0))
    name = Setting(labels.path.rpartition(".")[2], "sparse")
    return call("check_indices", op.path[-1], x, name, op.size(labels))


@lowers("one_hot", options="dim")
def one_hot(op: Op) -> Code:
    return call("one_hot", op.x, op.option("dim"))


@lowers("isin", options="values")
def isin(op: Op) -> Code:
    values = Setting(list(op.options["values"]), "values")
    return call("isin", op.x, values)
