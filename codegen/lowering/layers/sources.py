"""Tensors that come from dims, numbers or a weight, and from no other's values."""

from __future__ import annotations

from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.references import Setting
from codegen.lowering.streams import is_streamed, own_stream
from codegen.lowering.values import Value, dtype_code
from codegen.pycode.build import call


@lowers("length", options="axis")
def length(op: Op) -> Code:
    return op.lens(op.options["axis"])


@lowers("size", options="dim")
def size(op: Op) -> Code:
    return op.lens(op.options["dim"])


@lowers("range", options="dim")
def positions(op: Op) -> Code:
    dim = op.options["dim"]
    if is_streamed(op):
        code = call("frame_positions", own_stream(op), op.lens(dim), op.size(dim))
        return Value(code, op.dims, "int64").cast("int32")
    return Value(call("range", op.size(dim)), (dim,), "int32")


@lowers("constant", options="value shape dtype")
def constant(op: Op) -> Code:
    first, *others = values = op.options["value"]
    if not others:
        return Value(Setting(first, "value"), (), op.dtype, constant=first)
    code = call("constant", Setting(list(values), "value"), dtype_code(op.dtype))
    return Value(code, op.options["shape"][-1:], op.dtype)


@lowers("variable", options="shape weight_init")
def variable(op: Op) -> Code:
    dims, options = op.options["shape"], op.changed("weight_init")
    block = op.block("LearnedTensor", op.init, op.shape(dims), **options)
    return Value(call(block), dims)
