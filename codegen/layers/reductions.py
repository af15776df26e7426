"""Layers that remove axes by combining their elements."""

from __future__ import annotations

from codegen.diagnostics import Mistake
from codegen.dims import UNKNOWN, Dim, TensorType
from codegen.layers.declaration import LayerClass, Option, ShapeRule, declare, layer
from codegen.layers.kinds import AXES, AXIS, ListOf
from codegen.layers.rule import Rule
from codegen.layers.traits import AxisUse

_DEFAULT_AXIS_DOC = "Default: the feature dim, or without one, the only dynamic dim."
INNER_AXIS = Option(AXIS, f"The axis. {_DEFAULT_AXIS_DOC}", None)


def inner_axis(rule: Rule, x: TensorType) -> Dim:
    """Settles an `INNER_AXIS`."""
    return rule.feature_axis(x) if x.static_dims else rule.sequence_axis(x)


def _reduced(rule: Rule, dtype: str) -> TensorType:
    x = rule.inputs[0]
    axes = rule.axes(x, "axis") if rule.options["axis"] else (inner_axis(rule, x),)
    rule.options["axis"] = tuple(dim for dim in x.dims if dim in axes)
    return TensorType(tuple(dim for dim in x.dims if dim not in axes), dtype)


def _of_numbers(rule: Rule) -> TensorType:
    return _reduced(rule, rule.promote(least="int32"))


def _of_floats(rule: Rule) -> TensorType:
    return _reduced(rule, rule.floats().dtype)


def _of_flags(rule: Rule) -> TensorType:
    if rule.inputs[0].dtype not in ("bool", "?"):
        raise Mistake(
            f"expected a bool input, not {rule.inputs[0].dtype}",
            hint="compare it, as in `x != 0`",
        )
    return _reduced(rule, "bool")


# For each class: its rule, what it gives, and what it gives for an empty sequence.
_REDUCTIONS: dict[str, tuple[ShapeRule, str, str]] = {
    "reduce_sum": (_of_numbers, "The sum", "0"),
    "reduce_mean": (_of_floats, "The mean", "0"),
    "reduce_max": (_of_numbers, "The maximum", "0"),
    "reduce_min": (_of_numbers, "The minimum", "0"),
    "reduce_logsumexp": (_of_floats, "`log(sum(exp(x)))`", "0"),
    "reduce_any": (_of_flags, "Whether any element is true", "false"),
    "reduce_all": (_of_flags, "Whether all elements are true", "true"),
}
_OPTIONS = {
    "axis": Option(AXES, f"The axis, or a list of them. {_DEFAULT_AXIS_DOC}", None)
}
for _name, (_rule, _what, _empty) in _REDUCTIONS.items():
    _doc = f"{_what} along `axis`, without padding. An empty sequence gives {_empty}."
    declare(
        LayerClass(
            _name, _rule, _doc, _OPTIONS, reduces=True, axes=AxisUse(alike="axis")
        )
    )


@layer("argmax", {"axis": INNER_AXIS})
def argmax(rule: Rule) -> TensorType:
    """The position of the first largest element; 0 for an empty sequence.

    Along a static axis, the result holds labels of that dim.
    """
    rule.promote(least="int32")
    x = rule.inputs[0]
    axis = inner_axis(rule, x)
    return x.replace(axis).with_dtype("int32", axis if axis.is_static else None)


@layer("argmin", {"axis": INNER_AXIS})
def argmin(rule: Rule) -> TensorType:
    """The position of the first smallest element; 0 for an empty sequence.

    Along a static axis, the result holds labels of that dim.
    """
    return argmax.rule(rule)


@layer(
    "dot",
    {
        "reduce": Option(
            ListOf(AXIS, may_be_empty=True),
            "The dims to sum over, which both inputs have. Default: the feature dim "
            "of the first. `[]` gives the outer product.",
            None,
        )
    },
    arity=2,
    broadcasts=("from",),
    axes=AxisUse(pairs=True, alike="reduce"),
)
def dot(rule: Rule) -> TensorType:
    """The sum of `a * b` over the dims `reduce`, as one matrix product.

    Other dims that both have stay paired. Unless one input has all dims of the result,
    that has the remaining dims of `a`, then those that only `b` has.
    """
    dtype = rule.promote(least="int32")
    a, b = pair_operands(rule, rule.inputs[0].dims)
    if rule.options["reduce"] is None:
        rule.options["reduce"] = (rule.feature(a),)
    axes = [_shared_axis(rule, a, b, wanted) for wanted in rule.options["reduce"]]
    if len(set(axes)) < len(axes):
        raise Mistake("`reduce` names a dim twice", option="reduce")
    rule.options["reduce"] = tuple(dim for dim in a.dims if dim in axes)
    left, right = ([dim for dim in x.dims if dim not in axes] for x in (a, b))
    dims = right if set(left) < set(right) else dict.fromkeys(left + right)
    return TensorType(tuple(dims), dtype)


def pair_operands(rule: Rule, onto: tuple[Dim, ...]) -> tuple[TensorType, TensorType]:
    """Pairs the second input with these dims of the first. Declared dims win."""
    first, second = rule.inputs
    if first.batch and second.batch and first.batch != second.batch:
        raise Mistake(f"{first} and {second} belong to different batches")
    partners = rule.pair(1, second.dims, onto)
    declared = {
        old: new for new, old in partners.items() if old.is_bare and not new.is_bare
    }
    rule.inputs[:] = [x.rename(declared) for x in rule.inputs]
    return rule.inputs[0], rule.inputs[1]


def _shared_axis(rule: Rule, a: TensorType, b: TensorType, wanted: Dim) -> Dim:
    shared = a.with_dims(dim for dim in a.dims if dim in b.dims)
    try:
        return rule.find(shared, wanted, "reduce")
    except Mistake as mistake:
        if UNKNOWN in (*a.dims, *b.dims) or "has no dim" not in mistake.message:
            raise
        raise Mistake(
            f"{a} and {b} share no dim `{getattr(wanted, 'text', wanted)}` to sum over",
            hint="`copy_dim(x, axis=A, to=B)` renames a dim to one of equal size",
            option="reduce",
        ) from None
