"""Layers that pick values, and that turn numbers into labels and back."""

from __future__ import annotations

from codegen.diagnostics import Mistake
from codegen.dims import Dim, TensorType
from codegen.dims.tensor_type import is_float, may_pair
from codegen.layers.declaration import Option, layer
from codegen.layers.kinds import AXIS, DTYPE, INTEGER, NEW_DIM, TENSOR, ListOf
from codegen.layers.reductions import pair_operands
from codegen.layers.rule import Rule
from codegen.layers.traits import AxisUse


def require_integers(x: TensorType, what: str, option: str | None = None) -> None:
    if x.dtype not in ("int32", "int64", "?"):
        raise Mistake(
            f"{what} must hold whole numbers, not {x.dtype}",
            hint="`cast(x, dtype=int32)` converts it",
            option=option,
        )


@layer("where", arity=3, broadcasts=("from",), elementwise=True)
def where(rule: Rule) -> TensorType:
    """`where(condition, a, b)` is `a` where the condition holds, and `b` elsewhere.

    Both are computed, so a NaN in the slope of either reaches the gradient; `if_else`
    computes only one. Labels stay labels if the other side is a label of that dim too.
    """
    condition, a, b = rule.inputs
    if condition.dtype not in ("bool", "?"):
        raise Mistake(
            f"the condition of `where` must be bool, not {condition.dtype}",
            hint="compare it, as in `x != 0`",
        )
    labels = a.sparse or b.sparse
    if labels and not all(_holds_labels(x, labels) for x in (a, b)):
        labels = None
    return TensorType(rule.broadcast(), rule.promote((1, 2)), labels)


def _holds_labels(x: TensorType, dim: Dim) -> bool:
    if x.constant is not None and x.dtype == "int32":
        return 0 <= x.constant < dim.static_size
    return x.sparse == dim or x.dtype == "?"


@layer(
    "gather",
    {
        "position": Option(TENSOR, "Where to read: a number, or a tensor of them."),
        "axis": Option(
            AXIS,
            "The axis. Default: the dim of which `position` holds labels, or else the "
            "only dynamic dim.",
            None,
        ),
    },
    broadcasts=("from", "position"),
    axes=AxisUse(pairs=True),
)
def gather(rule: Rule) -> TensorType:
    """`x[position]` along `axis`. A position outside the sequence gives zero.

    Dims that both have stay paired. The others of `position` take the place of `axis`.
    """
    x, position = rule.inputs
    require_integers(position, "`position`", "position")
    labels = position.sparse
    if labels and any(may_pair(labels, dim) for dim in x.dims):
        rule.options["axis"] = rule.options["axis"] or labels
    axis, number = rule.sequence_axis(x), position.constant
    if number is not None and not 0 <= number < (axis.size or 2**31):
        raise Mistake(
            f"the position {number} is outside `{axis.describe()}`",
            hint="positions count from 0; `last` gives the last frame",
            option="position",
        )
    place = x.dims.index(axis)
    x, position = pair_operands(rule, x.replace(axis).dims)
    others = x.replace(x.dims[place]).dims
    own = [dim for dim in position.dims if dim not in others]
    return x.replace(x.dims[place], *own)


@layer(
    "cast",
    {
        "dtype": Option(DTYPE, "The dtype. With `sparse`, it is int32.", None),
        "sparse": Option(NEW_DIM, "Makes the values labels of this dim.", None),
    },
)
def cast(rule: Rule) -> TensorType:
    """`x` in another dtype. Floats are cut towards zero, and all but zero is true.

    A value beyond the range of an integer dtype stops at the end of that range.
    A value that is no label of `sparse` is a run-time error, except under XLA.
    """
    x, dtype = rule.inputs[0], rule.options["dtype"]
    if not is_float(dtype):
        rule.whole_numbers_as_integers()
    if rule.options["sparse"] is None:
        if dtype is None:
            raise Mistake("`cast` needs `dtype` or `sparse`")
        return x.with_dtype(dtype)
    if dtype not in (None, "int32"):
        raise Mistake(f"labels are int32, not {dtype}", option="dtype")
    rule.options["dtype"] = "int32"
    labels = rule.new_dim("sparse", "labels")
    if x.constant is not None and not 0 <= x.constant < labels.static_size:
        raise Mistake(f"{x.constant} is no label of `{labels.describe()}`")
    return x.with_dtype("int32", labels)


@layer(
    "one_hot",
    {"dim": Option(NEW_DIM, "The new dim. Default: that of the input's labels.", None)},
)
def one_hot(rule: Rule) -> TensorType:
    """A new last dim with 1.0 at the position `x`, if it has that, and 0.0 elsewhere."""
    x = rule.inputs[0]
    require_integers(x, "the input of `one_hot`")
    rule.options["dim"] = rule.options["dim"] or x.sparse
    if rule.options["dim"] is None:
        raise Mistake(
            f"the input {x} holds no labels, so their number is not known",
            hint="set `dim`, or declare the input with `sparse: DIM`",
        )
    return TensorType((*x.dims, rule.new_dim("dim", "labels")))


@layer("isin", {"values": Option(ListOf(INTEGER), "The whole numbers to look for.")})
def isin(rule: Rule) -> TensorType:
    """Whether each element of `x` is one of `values`."""
    require_integers(rule.inputs[0], "the input of `isin`")
    rule.options["values"] = tuple(sorted(set(rule.options["values"])))
    return rule.inputs[0].with_dtype("bool")
