"""Layers that remove axes by combining their elements."""

from __future__ import annotations

import math
import string
from collections.abc import Sequence

from codegen.dims import BEAM, Dim
from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.values import Value
from codegen.pycode.build import call

# What the padding must hold so that it does not count.
_NEUTRAL = {"reduce_sum": 0, "reduce_any": 0, "reduce_all": True}
# The building blocks that leave the padding out by themselves.
_OF_FRAMES = {
    "reduce_mean": "mean_of_frames",
    "reduce_max": "max_of_frames",
    "reduce_min": "min_of_frames",
    "reduce_logsumexp": "logsumexp_of_frames",
}
_POSITION_IN_FRAMES = {"argmax": "argmax_of_frames", "argmin": "argmin_of_frames"}
_LETTERS = {"batch": "b", "beam": "h", "dynamic": "tsuv", "static": "ijklmn"}
_USUAL_BEAM = 12


def _reduce(name: str, x: Value, dims: Sequence[Dim]) -> Value:
    axes = [x.axis_number(dim) for dim in x.dims if dim in dims]
    return x.then(call(name, x, axis=axes if axes[1:] else axes[0]), x.without(*dims))


@lowers(*_NEUTRAL, options="axis")
def with_neutral_padding(op: Op) -> Code:
    name, axes = op.node.class_name, op.options["axis"]
    return _reduce(name, op.masked(op.x, axes, _NEUTRAL[name]), axes)


@lowers(*_OF_FRAMES, options="axis")
def of_real_frames(op: Op) -> Code:
    x, name, axes = op.x, op.node.class_name, op.options["axis"]
    if static := [dim for dim in axes if dim.is_static]:
        x = _reduce(name, x, static)
    lens = {x.axis(dim): op.lens(dim) for dim in axes if dim.is_dynamic}
    return call(_OF_FRAMES[name], x, lens) if lens else x


@lowers(*_POSITION_IN_FRAMES, options="axis")
def position_of_extreme(op: Op) -> Code:
    x, name, axis = op.x, op.node.class_name, op.options["axis"]
    if axis.is_static:
        return call(name, x, x.axis_number(axis))
    return call(_POSITION_IN_FRAMES[name], x, op.lens(axis), axis=x.axis_keyword(axis))


@lowers("dot", options="reduce")
def dot(op: Op) -> Code:
    operands = op.inputs
    # Padding is finite, so zeros on one side are enough.
    smaller = min((0, 1), key=lambda index: _volume(operands[index]))
    operands[smaller] = op.masked(operands[smaller], op.options["reduce"])
    letters: dict[Dim, str] = {}
    for dim in dict.fromkeys(dim for x in operands for dim in x.dims):
        wishes = _LETTERS[dim.kind] + string.ascii_letters[::-1]
        letters[dim] = next(c for c in wishes if c not in letters.values())
    a, b, result = (
        "".join(letters[dim] for dim in dims)
        for dims in (*(x.dims for x in operands), op.dims)
    )
    return call("einsum", f"{a},{b}->{result}", *operands)


def _volume(x: Value) -> tuple[int, int]:
    sizes = [dim.size for dim in x.dims if dim.size is not None]
    sizes += [_USUAL_BEAM] * (BEAM in x.dims)
    return len(x.dims) - len(sizes), math.prod(sizes)
