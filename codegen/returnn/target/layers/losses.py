"""Losses. RETURNN minimises the sum, which is our `total`, and reports it over the count."""

from __future__ import annotations

from typing import Any

from codegen.dims import Dim, TensorType
from codegen.dims.tensor_type import FLOAT
from codegen.ir.nodes import INPUT
from codegen.returnn.target.formulas import (
    Formula,
    apply,
    as_formula,
    cast,
    infix,
    where,
)
from codegen.returnn.target.net import Layer
from codegen.returnn.target.op import Op, Value, without_none
from codegen.returnn.target.support import lowers, refusal

_SHARED = "scale mask"


def _scaled(op: Op, layer: Layer, loss: str, **options: Any) -> Layer:
    scale = op.options["scale"]
    marks = {
        "loss": loss,
        "loss_opts": options or None,
        "loss_scale": scale if scale != 1 else None,
    }
    layer.options |= without_none(marks)
    return layer


def _summed(op: Op, elements: Formula, dims: tuple[Dim, ...]) -> Layer:
    """A loss whose elements have these dims."""
    has_mask = "mask" in op.node.slots
    if has_mask:
        mask = op.operand(op.node.slots["mask"])
        elements = where(mask, elements, 0.0)
    layer = op.evaluate("elements", elements, FLOAT)
    axes = [dim for dim in dims if dim.kind != "batch"]
    if not has_mask and (not axes or (len(axes) == 1 and axes[0].is_dynamic)):
        return _scaled(op, layer, "as_is")
    counted = apply("tf.ones_like", layer)
    if has_mask:
        counted = infix(counted, "*", cast(mask, FLOAT))
    count = op.evaluate("counted", counted, FLOAT)
    if axes:
        count = op.layer("count", "reduce", count, mode="sum", axis=axes)
        layer = op.layer("total", "reduce", layer, mode="sum", axis=axes)
    else:
        layer = op.layer("total", "copy", layer)
    return _scaled(op, layer, "as_is", custom_inv_norm_factor=count)


@lowers("loss", options=_SHARED)
def loss(op: Op) -> Value:
    return _summed(op, op.operand(), op.types[0].dims)


@lowers("mse", options=f"{_SHARED} target")
def mse(op: Op) -> Value:
    error = infix(op.operand(), "-", op.operand(op.node.slots["target"]))
    return _summed(op, apply("tf.square", error), op.types[0].dims)


@lowers("cross_entropy", options=f"{_SHARED} target smoothing")
def cross_entropy(op: Op) -> Value:
    slot, smoothing = op.node.slots["target"], op.options["smoothing"]
    x, target, classes = op.types[0], op.types[slot], op.feature()
    positions, labels = x.replace(classes).dims, op.node.inputs[slot].original()
    is_plain = labels.op is INPUT and labels.type.sparse == classes and not smoothing
    is_plain &= (
        len(x.static_dims) == 1 == len(x.dynamic_dims) and target.dims == positions
    )
    if is_plain and "mask" not in op.node.slots:
        layer = op.layer("loss", "copy", op.input(), target=labels.layer[-1])
        return _scaled(op, layer, "ce", input_type="logits")
    elements = op.block(
        "terms",
        "cross_entropy_layer",
        op.input(),
        op.input(slot),
        classes,
        is_dense=target.is_float or None,
        smoothing=smoothing or None,
    )
    elements.type = TensorType(positions)
    if "mask" not in op.node.slots and len(x.static_dims) == 1 >= len(x.dynamic_dims):
        return _scaled(op, elements, "as_is")
    return _summed(op, as_formula(elements), positions)


@lowers(
    "ctc",
    options=f"{_SHARED} target blank",
    limits="Both sequence axes must be dynamic. `count` includes rows that are too short.",
)
def ctc(op: Op) -> Value:
    slot, classes = op.node.slots["target"], op.feature()
    x, target = op.types[0], op.types[slot]
    if not x.dynamic_dims or not target.dynamic_dims:
        raise refusal("`ctc` along a static axis")
    labels = op.input(slot)
    if target.sparse is None or classes.static_size - target.sparse.static_size > 1:
        labels = op.evaluate("labels", as_formula(labels), "int32", classes)
    count = op.lengths(target.dynamic_dims[0], labels)
    blank = op.options["blank"]
    layer = op.layer(
        "rows",
        "ctc_loss",
        logits=op.input(),
        targets=labels,
        blank_index=None if blank == classes.static_size - 1 else blank,
    )
    masks = [op.operand(op.node.slots["mask"])] if "mask" in op.node.slots else []
    if target.sparse is None or blank < target.sparse.static_size:
        is_label = op.evaluate("is_label", apply("tf.not_equal", labels, blank), "bool")
        is_clean = op.layer(
            "no_blank", "reduce", is_label, mode="all", axis=target.dynamic_dims[0]
        )
        masks.append(as_formula(is_clean))
    if masks:
        mask = infix(masks[0], "&", masks[1]) if masks[1:] else masks[0]
        count = op.evaluate("count", where(mask, count, 0), "int32")
        layer = op.evaluate("kept", where(mask, layer, 0.0), FLOAT)
    return _scaled(op, layer, "as_is", custom_inv_norm_factor=count)
