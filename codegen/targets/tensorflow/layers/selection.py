"""Layers that pick values, and that turn numbers into labels and back."""

from __future__ import annotations

from codegen.targets.python.code import call, literal
from codegen.targets.tensorflow.layers.elementwise import aligned_operands
from codegen.targets.tensorflow.op import Op, lowers
from codegen.targets.tensorflow.values import Value

_NEAR_OVERFLOW = 1e36


@lowers("where")
def where(op: Op) -> Value:
    condition, a, b = aligned_operands(op)
    # Only as `b` does a Python number take the dtype of the other side.
    result = Value(call("tf.where", condition, a.as_tensor(), b), op.dims, op.dtype)
    # A condition is often false throughout the padding, which has to stay finite.
    is_extreme = any(abs(x.constant or 0) > _NEAR_OVERFLOW for x in op.operands)
    return op.guarded(result, fill=0) if is_extreme else result


@lowers("gather")
def gather(op: Op) -> Value | str:
    x, position, axis = op.x, op.operands[1], op.options["axis"]
    if position.constant is not None and axis.is_static:
        return f"{x.operand()}[{':, ' * x.axis(axis)}{position}]"
    rows = [dim for dim in x.without(axis) if dim in position.dims]
    own, rest = position.without(*rows), x.without(axis, *rows)
    text = call(
        "take_positions",
        op.masked(x, [axis]).transposed((*rows, axis, *rest)),
        position.as_tensor().cast("int32").transposed((*rows, *own)),
        axis=len(rows) if len(rows) != 1 else None,
    )
    return x.then(text, (*rows, *own, *rest))


@lowers("cast")
def cast(op: Op) -> Value | str:
    x, labels = op.x.cast(op.dtype), op.options["sparse"]
    if labels is None:
        return x
    # Tables are indexed by the padding too, so that must hold labels as well.
    x, active = op.guarded(x, fill=0), op.active_rows()
    if active is not None and active.dims[0] not in x.dims:
        # A loop may go on after its last row has ended, and its step index with it.
        x = x.then(call("tf.where", call("tf.reduce_any", active), x, 0))
    name = op.setting(labels.path.rpartition(".")[2], "sparse")
    return call("check_indices", literal(op.path[-1]), x, name, op.size(labels))


@lowers("one_hot")
def one_hot(op: Op) -> str:
    return call("tf.one_hot", op.x, op.option("dim"))


@lowers("isin")
def isin(op: Op) -> str:
    values = op.setting(list(op.options["values"]), "values")
    return call("tf.reduce_any", f"{op.x.operand()}[..., None] == {values}", axis=-1)
