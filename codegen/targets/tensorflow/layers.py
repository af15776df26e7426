"""The lowerers that differ, most of them to pick TensorFlow's fastest form."""

from __future__ import annotations

from codegen.lowering.layers import (
    SHARED,
    convolution,
    dense,
    elementwise,
    recurrent,
    reductions,
)
from codegen.lowering.op import Code, Op
from codegen.lowering.table import Table
from codegen.pycode.build import call
from codegen.pycode.tree import Name

LOWERERS = Table("TensorFlow", SHARED)


@LOWERERS.overrides("linear")
def linear(op: Op) -> Code:
    return dense.linear(op, "ScalarLinear" if op.x.dims[-1].size == 1 else "Linear")


@LOWERERS.overrides("conv")
def conv(op: Op) -> Code:
    groups, dilation = op.options["groups"], op.options["dilation"]
    is_depthwise = groups == op.x.dims[-1].size != 1
    if groups == 1 and max(dilation) == 1:
        return convolution.conv(op)
    if is_depthwise and dilation == (1,) and not op.model.fixed_shapes:
        return convolution.conv(op, "DepthwiseConv")
    keeps_width = is_depthwise and groups == op.dims[-1].size
    return convolution.conv(op, "SlicedDepthwiseConv" if keeps_width else "SlicedConv")


@LOWERERS.overrides("lstm")
def lstm(op: Op) -> Code:
    """With only its weights dropped, an LSTM keeps the plain one's quicker gradient."""
    # One method may move it out of its loop, while another takes it step by step.
    is_whole = op.scope.region is None or op.scope.region.loop is None
    if is_whole and recurrent.lstm_extensions(op) == ["recurrent_weight_dropout"]:
        return recurrent.lstm(op, "WeightDroppedLstm")
    return recurrent.lstm(op)


@LOWERERS.overrides("argmax", "argmin")
def position_of_extreme(op: Op) -> Code:
    if op.x.dtype == "int32":  # for which a GPU has no kernel
        op.operands[0] = op.x.then(call("tf.cast", op.x, Name("tf.float64")))
    return reductions.position_of_extreme(op)


@LOWERERS.overrides("equal", "not_equal")
def equality(op: Op) -> Code:
    if not all(x.dims for x in op.operands):
        return elementwise.operator(op)
    return call(f"{op.node.class_name}_tensors", *elementwise.aligned_operands(op))


@LOWERERS.overrides("python", "python_module")
def user_code(op: Op) -> Code | None:
    """TensorFlow's own random numbers cannot be drawn a second time."""
    if any(scope.recomputes for scope in op.scope.outwards()):
        hint = "a second run might differ from the first; move it out of that instance"
        raise LOWERERS.refusal(f"`recompute` around `{op.node.class_name}`", hint)
    return SHARED.lowerer_of(op.node)(op)
