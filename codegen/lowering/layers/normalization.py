"""Normalisations."""

from __future__ import annotations

from collections.abc import Sequence

from codegen.dims import Dim
from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.references import Member
from codegen.lowering.values import Value
from codegen.pycode.build import call, joined
from codegen.pycode.tree import Expression

_SHARED_OPTIONS = "axis epsilon scale bias"


@lowers("layer_norm", options=_SHARED_OPTIONS)
def layer_norm(op: Op) -> Code:
    x = _features_last(op)
    return x.then(call(_block(op, "LayerNorm"), x))


@lowers("rms_norm", options=_SHARED_OPTIONS)
def rms_norm(op: Op) -> Code:
    x = _features_last(op)
    return x.then(call(_block(op, "RmsNorm"), x))


@lowers("group_norm", options=f"{_SHARED_OPTIONS} groups axes")
def group_norm(op: Op) -> Code:
    x, axes = op.let("input", _features_last(op)), op.options["axes"]
    masks = _masks(op, x, axes)
    real = [joined("&", masks)] if masks else []
    settings = {"groups": op.option("groups"), "axes": list(map(x.axis, axes))}
    return x.then(call(_block(op, "GroupNorm"), x, *real, **settings))


@lowers("batch_norm", options=f"{_SHARED_OPTIONS} momentum")
def batch_norm(op: Op) -> Code:
    x, active = op.let("input", _features_last(op)), op.active_rows()
    masks = _masks(op, x, x.dims)
    if active is not None and set(active.dims) <= set(x.dims):
        masks.append(active.aligned(x.dims).code)
    block = _block(op, "BatchNorm", "momentum")
    return x.then(call(block, x, joined("&", masks or [True]), op.training))


@lowers("l2_normalize", options="axis epsilon")
def l2_normalize(op: Op) -> Code:
    axis = op.options["axis"]
    x = op.masked(op.x, [axis])
    place = None if axis == x.dims[-1] else x.axis(axis)
    return x.then(call("l2_normalize", x, axis=place, **op.changed("epsilon")))


def _features_last(op: Op) -> Value:
    return op.x.with_last(op.options["axis"])


def _block(op: Op, name: str, *own_options: str) -> Member:
    options = op.changed(*own_options, "epsilon")
    lacking = {weight: False for weight in ("scale", "bias") if not op.options[weight]}
    return op.block(name, op.init, op.size(op.options["axis"]), **options, **lacking)


def _masks(op: Op, x: Value, dims: Sequence[Dim]) -> list[Expression]:
    """For each of these dims that is dynamic, a mask of the real frames of `x`."""
    return [
        call("padding_mask", x, op.lens(dim), axis=x.axis_keyword(dim))
        for dim in dims
        if dim.is_dynamic
    ]
