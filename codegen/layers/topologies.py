"""The options of a `choice` whose search goes over frames."""

from __future__ import annotations

from codegen.diagnostics import Mistake
from codegen.dims import UNKNOWN, Dim, TensorType
from codegen.layers.declaration import Option
from codegen.layers.kinds import BOOLEAN, POSITIVE, TENSOR, Keyword
from codegen.layers.losses import BLANK, settle_blank
from codegen.layers.rule import Rule

_MOST_LABELS_PER_FRAME = 100  # each has its own copy of all states
TOPOLOGY_OPTIONS = {
    "topology": Option(
        Keyword("ctc", "monotonic", "transducer"), "How labels align with frames.", None
    ),
    "blank": BLANK,
    "label_score": Option(TENSOR, "Added once for each label that is emitted.", None),
    "merge": Option(
        Keyword("sum", "max"), "How the alignments of one sequence combine.", "sum"
    ),
    "max_labels_per_frame": Option(POSITIVE, "Required for `transducer`.", None),
    "first_frames": Option(
        BOOLEAN, "Whether search also gives each label's first frame.", False
    ),
}


def refuse_frame_options(rule: Rule, scores: TensorType, vocab: Dim) -> None:
    """For a choice without `topology`."""
    for name, option in TOPOLOGY_OPTIONS.items():
        if (
            name in rule.slots
            or rule.options.get(name, option.default) != option.default
        ):
            raise Mistake(f"`{name}` needs `topology`", option=name)
    if any(dim != vocab and dim.kind != "batch" for dim in scores.dims):
        raise Mistake(
            f"a choice needs one score for each label, [batch, labels], not {scores}",
            hint="`topology` searches over frames" if scores.dynamic_dims else None,
        )


def settle_topology(rule: Rule, scores: TensorType, has_end: bool) -> Dim:
    """Gives the dim of the labels, which may lack a last blank."""
    options, classes = rule.options, rule.feature(scores)
    _check_options(rule, has_end)
    target = rule.tensor("target")
    stated = target.sparse if target else None
    if UNKNOWN in scores.dims:
        return stated or UNKNOWN
    others = [dim for dim in scores.dims if dim != classes and dim.kind != "batch"]
    if len(others) != 1:
        raise Mistake(
            f"with `topology`, `from` must be [batch, time, classes], not {scores}"
        )
    options["frame_axis"] = others[0]
    size = classes.static_size
    if size < 2:
        raise Mistake(
            f"`{classes.describe()}` has no room for a label beside the blank"
        )
    is_blank_last = settle_blank(rule, classes) == size - 1
    _check_label_score(rule, classes, is_blank_last)
    if stated is not None and stated.size == size - 1 and not is_blank_last:
        raise Mistake(
            f"labels keep their class indices, so those of `{stated.describe()}` need "
            "the blank after them",
            hint=f"leave `blank` out, or give the labels all {size} classes",
            option="blank",
        )
    if stated is not None:
        return stated if is_blank_last and stated.size == size - 1 else classes
    is_a_label = options["blank"] in (options["end_label"] or ())
    return (
        rule.make("vocab", classes - 1) if is_blank_last and not is_a_label else classes
    )


def _check_options(rule: Rule, has_end: bool) -> None:
    options = rule.options
    if has_end:
        raise Mistake(
            "with `topology` the frames end the search, so its loop has no `end`",
            hint="give the loop an `axis`, which search ignores",
            option="topology",
        )
    if "max_steps" in rule.slots:
        message = "with `topology` the frames end the search, so it has no `max_steps`"
        raise Mistake(message, option="max_steps")
    if options["sample"]:
        raise Mistake("a search with `topology` cannot `sample`", option="sample")
    if len(options["end_label"] or ()) > 1:
        raise Mistake(
            "with `topology` there is one `end_label` at most", option="end_label"
        )
    most = options["max_labels_per_frame"]
    is_transducer = options["topology"] == "transducer"
    if is_transducer and most is None:
        raise Mistake(
            "`topology: transducer` needs `max_labels_per_frame`", option="topology"
        )
    if most is not None and not is_transducer:
        message = "`max_labels_per_frame` needs `topology: transducer`"
        raise Mistake(message, option="max_labels_per_frame")
    if most is not None and most > _MOST_LABELS_PER_FRAME:
        message = (
            f"`max_labels_per_frame` is past its limit of {_MOST_LABELS_PER_FRAME}"
        )
        raise Mistake(message, option="max_labels_per_frame")


def _check_label_score(rule: Rule, classes: Dim, is_blank_last: bool) -> None:
    if "label_score" not in rule.slots:
        return
    x, size = rule.floats(rule.slots["label_score"]), classes.static_size
    sizes = [dim.size for dim in x.dims if dim.kind != "batch"]
    if UNKNOWN in x.dims or sizes in ([], [size]):
        return
    if not is_blank_last or sizes != [size - 1]:
        raise Mistake(
            f"`label_score` must have an entry for each of `{classes.describe()}`, "
            f"but it is {x}",
            hint="only that of a last blank may be absent",
            option="label_score",
        )
    if rule.options["end_label"] == (size - 1,):
        message = "the `end_label` is the blank, for which `label_score` has no entry"
        raise Mistake(message, option="end_label")
