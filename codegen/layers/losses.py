"""Losses. Each gives a `total`, which is a sum, and the `count` of what it is over."""

from __future__ import annotations

from codegen.diagnostics import Mistake
from codegen.dims import Dim, TensorType
from codegen.dims.tensor_type import may_pair, mismatch
from codegen.layers.declaration import Option, layer
from codegen.layers.kinds import (
    BOOLEAN,
    INTEGER,
    NATURAL,
    RATE,
    REAL,
    TENSOR,
    TEXT,
    ListOf,
)
from codegen.layers.rule import Rule
from codegen.layers.traits import AxisUse

_SCALAR = TensorType(())
_SCALE = Option(REAL, "A factor on `total`.", 1.0)
BLANK = Option(INTEGER, "The blank's index. Negative: from the end.", -1)
_ELEMENT_OPTIONS = {
    "scale": _SCALE,
    "mask": Option(TENSOR, "bool: what is false enters neither sum nor count.", None),
}
_ALIGNMENT_OPTIONS = {
    "target": Option(TENSOR, "The labels, `[batch, labels]`, without blanks."),
    "blank": BLANK,
    "scale": _SCALE,
    "mask": Option(TENSOR, "bool `[batch]`: the rows that count.", None),
}


@layer("loss", _ELEMENT_OPTIONS, axes=AxisUse(sums_all=True))
def loss(rule: Rule) -> TensorType:
    """Any expression: `total` sums its elements outside the padding, `count` counts them."""
    _settle_mask(rule, rule.floats().dims)
    return _SCALAR


@layer(
    "mse",
    {"target": Option(TENSOR, "The wanted values."), **_ELEMENT_OPTIONS},
    axes=AxisUse(sums_all=True),
)
def mse(rule: Rule) -> TensorType:
    """The sum of `(x - target) ** 2`, counted in elements."""
    x, slot = rule.floats(), rule.slots["target"]
    rule.floats(slot)
    _fit(rule, "target", x.dims)
    _settle_mask(rule, x.dims)
    return _SCALAR


@layer(
    "cross_entropy",
    {
        "target": Option(TENSOR, "Labels, or probabilities over the feature dim."),
        "smoothing": Option(RATE, "The share that is spread over all classes.", 0.0),
        **_ELEMENT_OPTIONS,
    },
    axes=AxisUse(reads_features=True, sums_all=True),
)
def cross_entropy(rule: Rule) -> TensorType:
    """The sum of `-q * log_softmax(x)` over the feature dim, counted in positions.

    `q = (1 - smoothing) * target + smoothing / classes`, where a label stands for its
    one-hot vector. `x` holds logits or log-probabilities.
    """
    x, target = rule.floats(), rule.inputs[rule.slots["target"]]
    classes = rule.feature(x)
    positions = x.replace(classes).dims
    if target.is_float:
        if classes not in _fit(rule, "target", x.dims).dims:
            raise Mistake(
                f"the target {target} holds no labels, and no probabilities over "
                f"`{classes.describe()}`",
                hint="declare labels with `sparse: DIM`",
                option="target",
            )
    else:
        vocab = _labels(rule).sparse
        if vocab is not None and not may_pair(vocab, classes):
            raise Mistake(
                f"the labels index `{vocab.describe()}`, but the input has scores for "
                f"`{classes.describe()}`",
                hint=f"give the input's layer `out_dim: {vocab}`",
                option="target",
            )
        _fit(rule, "target", positions)
    _settle_mask(rule, positions)
    return _SCALAR


@layer("ctc", _ALIGNMENT_OPTIONS)
def ctc(rule: Rule) -> TensorType:
    """`-log` of the probability of all CTC alignments, counted in target labels.

    `x` is `[batch, time, classes]`, and holds logits or log-probabilities. A row without
    any alignment adds nothing to `total`, to `count` or to a gradient, in every mode.
    That is a row with fewer frames than labels plus repeated neighbours among them, or
    one whose target holds the blank.
    """
    _settle_alignment(rule, "batch, time, classes")
    return _SCALAR


@layer(
    "transducer",
    {
        **_ALIGNMENT_OPTIONS,
        "monotonic": Option(BOOLEAN, "Whether a label takes a frame too.", False),
    },
)
def transducer(rule: Rule) -> TensorType:
    """`-log` of the probability of all paths through a lattice, counted in target labels.

    `x` is `[batch, time, labels + 1, classes]`: the logits at each frame, after each
    number of labels. A blank moves on one frame and a label one position; a path ends
    when it has used up both. A row without any path is left out, as in `ctc`.
    """
    axes, labels = _settle_alignment(rule, "batch, time, labels + 1, classes")
    wanted = labels + 1
    found = [d for d in axes if d.formula == wanted.formula or may_pair(d, wanted)]
    if len(found) != 1:
        raise Mistake(
            f"the input {rule.inputs[0]} needs one axis of `{labels} + 1` positions",
            hint="put a start label before the target, with `pad`, and predict from that",
        )
    rule.options["position_axis"] = found[0]
    return _SCALAR


@layer(
    "weight_decay",
    {
        "paths": Option(
            ListOf(TEXT), "Paths of weights, or their beginnings. Default: all.", None
        ),
        "min_rank": Option(NATURAL, "2 leaves out biases and the norms' weights.", 0),
        "scale": _SCALE,
    },
    arity=0,
)
def weight_decay(rule: Rule) -> TensorType:
    """The sum of the squares of the trainable weights under `paths`. `count` is 1.

    A shared weight counts once, under its owner's path.
    """
    return _SCALAR


def _fit(rule: Rule, option: str, dims: tuple[Dim, ...]) -> TensorType:
    """Pairs a tensor option with `dims`, of which it may lack some."""
    slot = rule.slots[option]
    given = rule.inputs[slot]
    if len(rule.pair(slot, given.dims, dims)) < len(given.dims):
        cause = mismatch(TensorType(dims), given)
        raise Mistake(
            f"`{option}` is {given}, which does not fit {TensorType(dims)}",
            hint=cause.hint,
            option=option,
        )
    return rule.inputs[slot]


def _settle_mask(rule: Rule, dims: tuple[Dim, ...]) -> None:
    mask = rule.tensor("mask")
    if mask is None:
        return
    if mask.dtype != "bool":
        raise Mistake(
            f"`mask` must be bool, not {mask.dtype}",
            hint="compare it, as in `labels != 0`",
            option="mask",
        )
    _fit(rule, "mask", dims)


def _labels(rule: Rule) -> TensorType:
    slot = rule.slots["target"]
    target = rule.inputs[slot]
    if target.dtype not in ("int32", "int64"):
        raise Mistake(
            f"`target` must hold labels, not {target.dtype}",
            hint="declare them with `sparse: DIM`",
            option="target",
        )
    rule.inputs[slot] = target._replace(dtype="int32")
    return target


def _settle_alignment(rule: Rule, shape: str) -> tuple[list[Dim], Dim]:
    """Gives the input's dims besides batch and classes, and the target's axis."""
    x, target = rule.floats(), _labels(rule)
    classes, batch = rule.feature(x), x.batch
    if batch is None or len(x.dims) != shape.count(",") + 1:
        raise Mistake(f"the input must be [{shape}], not {x}")
    if target.batch != batch or len(target.dims) != 2:
        message = f"`target` must be [{batch}, labels], not {target}"
        raise Mistake(message, option="target")
    if target.sparse is not None and target.sparse.static_size > classes.static_size:
        raise Mistake(
            f"the labels index `{target.sparse.describe()}`, but the input has scores "
            f"only for `{classes.describe()}`",
            hint=f"give the input's layer `out_dim: {target.sparse} + 1`",
            option="target",
        )
    settle_blank(rule, classes)
    _settle_mask(rule, (batch,))
    return [dim for dim in x.dims if dim not in (batch, classes)], target.layout[1]


def settle_blank(rule: Rule, classes: Dim) -> int:
    """The blank's index, counted from the start."""
    size = classes.static_size
    blank: int = rule.options["blank"]
    if not -size <= blank < size:
        message = f"`blank` is {blank}, which is outside `{classes.describe()}`"
        raise Mistake(message, option="blank")
    rule.options["blank"] = blank % size
    return blank % size
