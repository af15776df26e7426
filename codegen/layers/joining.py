"""Concatenation."""

from __future__ import annotations

import operator
from functools import reduce

from codegen.diagnostics import Mistake
from codegen.dims import UNKNOWN, Dim, TensorType
from codegen.layers.declaration import Option, layer
from codegen.layers.kinds import AXES
from codegen.layers.rule import Rule


@layer(
    "concat",
    {
        "axis": Option(
            AXES, "The axis, or one for each input. Default: the feature dims.", None
        )
    },
    arity=None,
    broadcasts=("from",),
)
def concat(rule: Rule) -> TensorType:
    """The inputs, one after the other along `axis`. Their other dims broadcast.

    Along dynamic dims, each row's sequences are joined without padding between them.
    """
    inputs = list(rule.inputs)
    axes = _axes(rule)
    if len({x.sparse is None for x in inputs}) > 1:
        raise Mistake(
            "cannot concatenate labels with numbers",
            hint="pass the labels through `embedding` or `one_hot`",
        )
    dynamic = [axis for axis in axes if axis.is_dynamic]
    if dynamic:
        joined = rule.derive(dynamic[0], reduce(operator.add, axes))
    else:
        joined = (
            rule.make("joined", reduce(operator.add, axes)) if axes[1:] else axes[0]
        )
    rule.inputs[:] = [x.replace(axis) for x, axis in zip(inputs, axes, strict=True)]
    others = rule.broadcast()
    widest = max(range(len(inputs)), key=lambda index: len(inputs[index].dims))
    for index, (x, axis) in enumerate(zip(inputs, axes, strict=True)):
        dims = list(rule.inputs[index].dims)
        dims.insert(x.dims.index(axis), axis)
        rule.inputs[index] = x.with_dims(dims)
    rule.options["axis"] = tuple(axes)
    rule.hashed["axis"] = tuple(
        x.dims.index(a) for x, a in zip(inputs, axes, strict=True)
    )
    place = min(inputs[widest].dims.index(axes[widest]), len(others))
    sparse = inputs[0].sparse if len({x.sparse for x in inputs}) == 1 else None
    return TensorType(
        (*others[:place], joined, *others[place:]), rule.promote(), sparse
    )


def _axes(rule: Rule) -> list[Dim]:
    wanted = rule.options["axis"]
    if wanted is None:
        return [rule.feature(x) for x in rule.inputs]
    if len(wanted) == 1:
        wanted *= len(rule.inputs)
    if len(wanted) != len(rule.inputs):
        message = f"{len(wanted)} axes are given for {len(rule.inputs)} inputs"
        raise Mistake(message, option="axis")
    return [
        UNKNOWN if UNKNOWN in x.dims else rule.find(x, axis)
        for x, axis in zip(rule.inputs, wanted, strict=True)
    ]
