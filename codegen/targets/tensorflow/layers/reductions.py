"""Layers that remove axes by combining their elements."""

from __future__ import annotations

import math
import string
from collections.abc import Sequence

from codegen.dims import BEAM, Dim
from codegen.targets.python.code import call, items, literal
from codegen.targets.tensorflow.op import Op, lowers
from codegen.targets.tensorflow.values import Value

# What the padding must hold so that it does not count.
_NEUTRAL = {"reduce_sum": 0, "reduce_any": 0, "reduce_all": True}
_LETTERS = {"batch": "b", "beam": "h", "dynamic": "tsuv", "static": "ijklmn"}
_USUAL_BEAM = 12


def axis_number(x: Value, dim: Dim) -> int:
    """The feature dim is -1, so that a module's code fits inputs of any rank."""
    return -1 if dim.is_static and dim == x.dims[-1] else x.axis(dim)


def _reduce(name: str, x: Value, dims: Sequence[Dim]) -> Value:
    axes = [axis_number(x, dim) for dim in x.dims if dim in dims]
    function = "log_sum_exp" if name == "reduce_logsumexp" else f"tf.{name}"
    text = call(function, x, axis=items(axes) if axes[1:] else axes[0])
    return x.then(text, x.without(*dims))


@lowers(*_NEUTRAL)
def with_neutral_padding(op: Op) -> Value:
    name, axes = op.node.class_name, op.options["axis"]
    return _reduce(name, op.masked(op.x, axes, _NEUTRAL[name]), axes)


@lowers("reduce_mean", "reduce_max", "reduce_min", "reduce_logsumexp")
def of_real_frames(op: Op) -> Value:
    x, name, axes = op.x, op.node.class_name, op.options["axis"]
    static = [dim for dim in axes if dim.is_static]
    if static:
        x = _reduce(name, x, static)
    lens = [f"{x.axis(dim)}: {op.lens(dim)}" for dim in axes if dim.is_dynamic]
    if not lens:
        return x
    function = f"{name.removeprefix('reduce_')}_of_frames"
    return x.then(call(function, x, f"{{{', '.join(lens)}}}"), op.dims)


@lowers("argmax", "argmin")
def position_of_extreme(op: Op) -> str:
    x, name, axis = op.x, op.node.class_name, op.options["axis"]
    if x.dtype == "int32":  # for which a GPU has no kernel
        x = x.cast("float64")
    if axis.is_static:
        return call(f"tf.{name}", x, axis=axis_number(x, axis), output_type="tf.int32")
    place = x.axis(axis)
    return call(
        f"{name}_of_frames", x, op.lens(axis), axis=place if place != 1 else None
    )


@lowers("dot")
def dot(op: Op) -> str:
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
    return call("tf.einsum", literal(f"{a},{b}->{result}"), *operands)


def _volume(x: Value) -> tuple[int, int]:
    sizes = [dim.size for dim in x.dims if dim.size is not None]
    sizes += [_USUAL_BEAM] * (BEAM in x.dims)
    return len(x.dims) - len(sizes), math.prod(sizes)
