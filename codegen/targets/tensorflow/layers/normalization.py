"""Normalisations."""

from __future__ import annotations

from collections.abc import Sequence

from codegen.dims import Dim
from codegen.targets.python.code import call, items
from codegen.targets.tensorflow.op import Op, lowers
from codegen.targets.tensorflow.values import Value


@lowers("layer_norm")
def layer_norm(op: Op) -> Value:
    x = _features_last(op)
    return x.then(call(_block(op, "LayerNorm"), x))


@lowers("rms_norm")
def rms_norm(op: Op) -> Value:
    x = _features_last(op)
    return x.then(call(_block(op, "RmsNorm"), x))


@lowers("group_norm")
def group_norm(op: Op) -> Value:
    x, axes = op.let("input", _features_last(op)), op.options["axes"]
    masks = _masks(op, x, axes)
    real = [" & ".join(masks)] if masks else []
    settings = {"groups": op.option("groups"), "axes": items(map(x.axis, axes))}
    return x.then(call(_block(op, "GroupNorm"), x, *real, **settings))


@lowers("batch_norm")
def batch_norm(op: Op) -> Value:
    x, active = op.let("input", _features_last(op)), op.active_rows()
    masks = _masks(op, x, x.dims)
    if active is not None and set(active.dims) <= set(x.dims):
        masks.append(active.aligned(x.dims).operand())
    block = _block(op, "BatchNorm", "momentum")
    return x.then(call(block, x, " & ".join(masks) or True, op.training))


@lowers("l2_normalize")
def l2_normalize(op: Op) -> Value:
    axis = op.options["axis"]
    x = op.masked(op.x, [axis])
    place = None if axis == x.dims[-1] else x.axis(axis)
    return x.then(call("l2_normalize", x, axis=place, **op.changed("epsilon")))


def _features_last(op: Op) -> Value:
    axis = op.options["axis"]
    return op.x.transposed((*op.x.without(axis), axis))


def _block(op: Op, name: str, *own_options: str) -> str:
    options = op.changed(*own_options, "epsilon")
    options |= {
        weight: "False" for weight in ("scale", "bias") if not op.options[weight]
    }
    return op.block(name, op.init, op.size(op.options["axis"]), **options)


def _masks(op: Op, x: Value, dims: Sequence[Dim]) -> list[str]:
    """For each of these dims that is dynamic, a mask of the real frames of `x`."""
    places = {dim: x.axis(dim) for dim in dims if dim.is_dynamic}
    return [
        call("padding_mask", x, op.lens(dim), axis=place if place != 1 else None)
        for dim, place in places.items()
    ]
