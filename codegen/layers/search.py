"""The choice of a label, and the layers that serve a search."""

from __future__ import annotations

from codegen.diagnostics import Mistake
from codegen.dims import UNKNOWN, Dim, TensorType
from codegen.layers.declaration import Option, layer
from codegen.layers.kinds import (
    BOOLEAN,
    NATURAL,
    NON_NEGATIVE,
    POSITIVE,
    TENSOR,
    ListOf,
)
from codegen.layers.loops import check_step_limit, loop_of
from codegen.layers.losses import BLANK, settle_blank
from codegen.layers.rule import Rule
from codegen.layers.sequence import FEATURE_AXIS
from codegen.layers.topologies import (
    TOPOLOGY_OPTIONS,
    refuse_frame_options,
    settle_topology,
)


@layer(
    "choice",
    {
        "target": Option(TENSOR, "The labels to follow, except in search.", None),
        "end_label": Option(
            ListOf(NATURAL, may_be_empty=True),
            "The label that ends a hypothesis. With `[]`, only `max_steps` does.",
            None,
        ),
        "max_steps": Option(TENSOR, "With `end_label`: the most labels, by row.", None),
        "prefix": Option(TENSOR, "Labels that search takes first, unscored.", None),
        "length_normalization": Option(
            NON_NEGATIVE, "Search divides scores by the length to this power.", 0.0
        ),
        "sample": Option(
            BOOLEAN, "Whether search draws each sequence at random.", False
        ),
        **TOPOLOGY_OPTIONS,
    },
    reads_index=True,
    draws=lambda options: bool(options.get("sample")),
)
def choice(rule: Rule) -> TensorType:
    """The target's label at this step, or in search the beam's choice.

    `from` holds the log-probability of each label. With `topology`, it holds each class's
    score at each frame, and [search goes over the frames](decoders.md).
    """
    loop, scores = loop_of(rule, "choice"), rule.floats()
    vocab = rule.feature(scores)
    target = rule.tensor("target")
    has_end = loop.is_computed and loop.path.endswith(".steps")
    over_frames = rule.options["topology"] is not None
    if over_frames:
        rule.options["end_label"] = _settle_end_labels(rule, vocab) or None
        vocab = settle_topology(rule, scores, has_end)
    else:
        refuse_frame_options(rule, scores, vocab)
    for name in ("target", "prefix"):
        _check_labels(rule, name, vocab)
    if target is None and not (has_end or over_frames):
        raise Mistake("`choice` needs `target`, unless its loop has `end`")
    if target is not None:
        (axis,) = (dim for dim in target.dims if dim.kind != "batch")
        if axis != loop and not has_end:
            message = f"the loop runs over `{loop}`, but the target is {target}"
            raise Mistake(message, option="target")
        rule.options["axis"] = axis
    if not over_frames:
        _check_ending(rule, vocab, has_end)
    labels = target.sparse if target and target.sparse else vocab
    return rule.with_batch(TensorType((), "int32", labels))


def _check_ending(rule: Rule, vocab: Dim, has_end: bool) -> None:
    """Checks the options by which search ends."""
    limit = rule.tensor("max_steps")
    if limit is not None:
        check_step_limit(rule, limit)
    end_labels = rule.options["end_label"]
    if not has_end and (end_labels is None) != (limit is None):
        message = (
            "`end_label` needs `max_steps`"
            if limit is None
            else "`max_steps` needs `end_label`"
        )
        raise Mistake(message, option="end_label" if limit is None else "max_steps")
    _settle_end_labels(rule, vocab)
    if has_end and end_labels == ():
        rule.options["end_label"] = None


def _settle_end_labels(rule: Rule, vocab: Dim) -> tuple[int, ...]:
    end_labels = tuple(sorted(set(rule.options["end_label"] or ())))
    if end_labels:
        rule.options["end_label"] = end_labels
        if vocab is not UNKNOWN and max(end_labels) >= vocab.static_size:
            message = f"`{vocab.describe()}` has no label {max(end_labels)}"
            raise Mistake(message, option="end_label")
    return end_labels


def _check_labels(rule: Rule, name: str, vocab: Dim) -> None:
    labels = rule.tensor(name)
    if labels is None:
        return
    is_shaped = len(labels.dims) == 1 + (labels.batch is not None)
    if (
        not is_shaped
        or not labels.dtype.startswith("int")
        or (name == "target" and not labels.batch)
    ):
        raise Mistake(
            f"`{name}` must be labels [batch, time], not {labels}", option=name
        )
    if labels.sparse and vocab is not UNKNOWN and labels.sparse.size != vocab.size:
        raise Mistake(
            f"`{name}` has labels of `{labels.sparse.describe()}`, but the scores are "
            f"for `{vocab.describe()}`",
            option=name,
        )
    rule.inputs[rule.slots[name]] = labels._replace(dtype="int32")


@layer(
    "best_hypothesis",
    {"target": Option(TENSOR, "The labels that it gives outside search.", None)},
    is_later=True,
)
def best_hypothesis(rule: Rule) -> TensorType:
    """In search, the labels of the best hypothesis of an earlier loop, for a second pass.

    `x` is that loop's `choice`, as seen from outside. The result has a dynamic dim of its
    own, `labels`. Without `target`, only search can read it.
    """
    x, target = rule.inputs[0], rule.tensor("target")
    if rule.loop is not None:
        hint = "put it before the loop that reads it"
        raise Mistake("`best_hypothesis` cannot stand in a loop", hint=hint)
    if x.batch is None or x.sparse is None or len(x.dims) != 2:
        raise Mistake(f"expected the `choice` of a loop, not {x}")
    _check_labels(rule, "target", x.sparse)
    parent = None if target is None else target.layout[1]
    labels = rule.make_dynamic("labels", x.batch, parent)
    return TensorType((x.batch, labels), "int32", x.sparse)


@layer(
    "ctc_prefix_score",
    {
        "label": Option(TENSOR, "The previous label, as `prev:output`."),
        "end_label": Option(ListOf(NATURAL), "The label that ends a sequence."),
        "blank": BLANK,
        "candidates": Option(
            TENSOR, "Scores, of whose labels only the `top` count.", None
        ),
        "top": Option(POSITIVE, "How many of the `candidates`.", None),
    },
    broadcasts=("from",),
    mixes_rows=True,
    is_later=True,
)
def ctc_prefix_score(rule: Rule) -> TensorType:
    """In a loop over labels: how each would change CTC's log-probability of those so far.

    `x` is CTC's log-probabilities `[batch, time, classes]`, from outside the loop. An
    end label gives the change up to the probability of the whole sequence. A label that is
    impossible, or is no candidate, gets -1e30. The `label` of the first step, and those of a
    `prefix`, are ignored. A last blank has no entry, unless `label` or `end_label` may be it.
    It has no gradient.
    """
    loop_of(rule, "ctc_prefix_score")
    x, label = rule.floats(), rule.inputs[rule.slots["label"]]
    if x.batch is None or len(x.dims) != 3:
        raise Mistake(f"the input must be [batch, time, classes], not {x}")
    if label.dtype != "?" and UNKNOWN not in label.dims:
        if label.dims != (x.batch,) or not label.dtype.startswith("int"):
            message = f"`label` must be one label for each row, not {label}"
            raise Mistake(message, hint="write `label: prev:output`", option="label")
    rule.inputs[rule.slots["label"]] = label._replace(dtype="int32")
    vocab = classes = rule.feature(x)
    blank, ends = settle_blank(rule, classes), _settle_end_labels(rule, classes)
    known = label.sparse if label.sparse is not UNKNOWN else None
    may_be_blank = blank in ends or (known and known.size == classes.size)
    if blank == classes.static_size - 1 and not may_be_blank:
        vocab = rule.make("vocab", classes - 1)
    if known and known.size != vocab.size:
        message = f"`label` has labels of `{known.describe()}`, but the input is {x}"
        raise Mistake(message, option="label")
    _check_candidates(rule, known or vocab)
    return TensorType((x.batch, known or vocab))


def _check_candidates(rule: Rule, vocab: Dim) -> None:
    top = rule.options["top"]
    if (top is None) != ("candidates" not in rule.slots):
        option = "candidates" if top is None else "top"
        raise Mistake("`candidates` and `top` need each other", option=option)
    if top is None:
        return
    scores = rule.floats(rule.slots["candidates"])
    sizes = [dim.size for dim in scores.dims if dim.kind != "batch"]
    if UNKNOWN not in scores.dims and sizes != [vocab.size]:
        message = f"`candidates` must be [batch, {vocab.describe()}], not {scores}"
        raise Mistake(message, option="candidates")
    rule.options["top"] = min(top, vocab.static_size)


@layer(
    "keep_top",
    {
        "k": Option(POSITIVE, "How many stay at most.", None),
        "p": Option(
            NON_NEGATIVE, "The probability that those which stay must reach.", None
        ),
        "axis": FEATURE_AXIS,
    },
    is_later=True,
)
def keep_top(rule: Rule) -> TensorType:
    """`-inf` in place of all but the best along a static `axis`, first by `k`, then by `p`.

    Of the `k` best, the fewest stay whose share of their softmax is at least `p`, and one
    always does. Of equal values, the lower index wins.
    """
    x, options = rule.floats(), rule.options
    axis = rule.static_axis(x)
    if options["p"] is not None and options["p"] > 1:
        raise Mistake(
            f"`p` is a probability, and cannot be {options['p']:g}", option="p"
        )
    if options["k"] is not None and options["k"] >= axis.static_size:
        options["k"] = None
    if options["p"] == 1:
        options["p"] = None
    return x
