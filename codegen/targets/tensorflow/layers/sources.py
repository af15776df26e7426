"""Tensors that come from dims, numbers or a weight, and from no other's values."""

from __future__ import annotations

from codegen.targets.python.code import call
from codegen.targets.tensorflow.op import Op, lowers
from codegen.targets.tensorflow.values import Value


@lowers("length", "size")
def lengths(op: Op) -> Value:
    dim = op.options["axis" if op.node.class_name == "length" else "dim"]
    return op.broadcast(op.lens(dim), op.dims)


@lowers("range")
def positions(op: Op) -> Value:
    dim = op.options["dim"]
    return op.broadcast(Value(call("tf.range", op.size(dim)), (dim,), "int32"), op.dims)


@lowers("constant")
def constant(op: Op) -> Value:
    values = op.options["value"]
    if not values[1:]:
        number = Value(op.setting(values[0], "value"), (), op.dtype, constant=values[0])
        return op.broadcast(number, op.dims)
    text = call("tf.constant", op.setting(list(values), "value"), f"tf.{op.dtype}")
    return op.broadcast(Value(text, op.options["shape"][-1:], op.dtype), op.dims)


@lowers("variable")
def variable(op: Op) -> Value:
    dims = op.options["shape"]
    block = op.block(
        "LearnedTensor", op.init, op.shape(dims), **op.changed("weight_init")
    )
    return op.broadcast(Value(call(block), dims), op.dims)
