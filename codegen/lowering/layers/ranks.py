"""The reshapes around a layer whose tensors have too many axes."""

from __future__ import annotations

from collections.abc import Sequence

from codegen.dims import Dim
from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.values import Value
from codegen.pycode.build import call


@lowers("merged")
def merged(op: Op) -> Code:
    x = op.broadcast(op.x, _parts(op, op.dims))
    x = x.then(call("reshape", x, op.shape(op.dims)), op.dims)
    return _move_frames(op, x, "close_gaps")


@lowers("unmerged")
def unmerged(op: Op) -> Code:
    x = _move_frames(op, op.x, "open_gaps")
    dims = _parts(op, x.dims)
    return x.then(call("reshape", x, op.shape(dims)), dims)


def _parts(op: Op, dims: Sequence[Dim]) -> list[Dim]:
    return [part for dim in dims for part in op.options["groups"].get(dim, (dim,))]


def _move_frames(op: Op, x: Value, function: str) -> Value:
    """Applies a block to each axis of `x` that stands for several dynamic ones."""
    for dim, parts in op.options["groups"].items():
        if dim.is_dynamic and dim in x.dims:
            x = x.with_second(dim)
            x = x.then(call(function, x, op.shape(parts), list(map(op.lens, parts))))
    return x
