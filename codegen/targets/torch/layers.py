"""The lowerers that differ, most of them to use a stock module."""

from __future__ import annotations

import math

from codegen.dims.tensor_type import Number
from codegen.lowering.layers import SHARED, convolution, dense, elementwise, recurrent
from codegen.lowering.op import Code, Op
from codegen.lowering.steps import own_state, start_state, step_input, stepping
from codegen.lowering.table import Table
from codegen.lowering.values import Value
from codegen.pycode.build import attribute, call, method
from codegen.pycode.tree import Name

LOWERERS = Table("PyTorch", SHARED)
_LARGEST_HALF = 65504


@LOWERERS.overrides("conv")
def conv(op: Op) -> Code:
    layer = convolution.make_block(op, "make_conv", **convolution.kernel_options(op))
    if not op.node.facts.stepwise:
        padding = convolution.padding(op)
        return convolution.slide(
            op, lambda x: call("convolve", layer, x, padding=padding)
        )
    x, steps = step_input(op), Name("ConvSteps")
    resume = stepping(call("functools.partial", attribute(steps, "step"), layer))
    start_state(op, steps, x.dims[:-1], resume=resume, layer=layer)
    return method(steps, "step", layer, x, own_state(op))


@LOWERERS.overrides("transposed_conv")
def transposed_conv(op: Op) -> Code:
    layer = convolution.make_block(op, "make_transposed_conv")
    padding = convolution.padding(op)
    return convolution.slide(op, lambda x: call("upsample", layer, x, padding=padding))


@LOWERERS.overrides("prelu")
def prelu(op: Op) -> Code:
    """The stock module has its slopes on axis 1."""
    axis = op.options["axis"]
    x = op.x.with_last(axis)
    layer = op.block("make_prelu", op.init, op.size(axis), op.option("weight_init"))
    return x.then(call("as_rows", layer, x))


@LOWERERS.overrides("dropout")
def dropout(op: Op) -> Code:
    arguments = op.x, op.option("rate"), op.training
    if shape := dense.mask_shape(op):
        return call("shared_dropout", *arguments, shape)
    return call("drop_out", *arguments)


@LOWERERS.overrides("lstm")
def lstm(op: Op) -> Code:
    """With only its weights dropped, an LSTM keeps the fused kernel."""
    if recurrent.lstm_extensions(op) == ["recurrent_weight_dropout"]:
        return recurrent.lstm(op, "Lstm")
    return recurrent.lstm(op)


@LOWERERS.overrides("floor_divide")
def floor_divide(op: Op) -> Code:
    """For floats, `//` has no gradient at all."""
    if not op.node.type.is_float:
        return elementwise.operator(op)
    left, right = elementwise.aligned_operands(op, guarded=1)
    return call("torch.div", left.as_tensor(), right, rounding_mode="floor")


@LOWERERS.overrides("reduce_sum")
def reduce_sum(op: Op) -> Code | None:
    """PyTorch sums all integers in int64."""
    total = SHARED.lowerer_of(op.node)(op)
    assert isinstance(total, Value)
    return total.then(method(total, "int")) if op.dtype == "int32" else total


@LOWERERS.overrides("where", "clip", "minimum", "maximum", "pad")
def with_room_for_numbers(op: Op) -> Code | None:
    """Under autocast a tensor may be float16, which cannot hold a number such as -1e30."""
    numbers = [*op.options.values(), *(x.constant for x in op.operands)]
    if any(
        isinstance(n, Number) and _LARGEST_HALF < abs(n) < math.inf for n in numbers
    ):
        op.operands = [
            x.then(call("widened", x)) if x.is_float and x.constant is None else x
            for x in op.operands
        ]
    return SHARED.lowerer_of(op.node)(op)
