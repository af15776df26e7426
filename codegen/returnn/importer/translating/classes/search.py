"""The layers of a search: `choice`, and `decide` on its result."""

from __future__ import annotations

from typing import Any

from codegen.returnn.importer.draft import Entry, needed_by_call, path_in
from codegen.returnn.importer.problems import Mismatch, Unsupported
from codegen.returnn.importer.translating.classes.loops import (
    STEPS,
    current_frame,
    limit_of_steps,
)
from codegen.returnn.importer.translating.classes.masking import axis_of_true_frames
from codegen.returnn.importer.translating.functions import safe_log, unary
from codegen.returnn.importer.translating.layer import Layer, translates
from codegen.returnn.importer.translating.scopes import (
    Scope,
    Site,
    inner_network,
    source_names,
)
from codegen.returnn.importer.translating.tensors import (
    BATCH,
    Value,
    call,
    made_axis,
    number,
)
from codegen.returnn.importer.translating.walk import Walk

_SEARCH_ONLY = """cheating scheduled_sampling random_sample_scale custom_score_combine
explicit_search_source explicit_search_sources keep_beams source_beam_sizes""".split()


@translates("choice")
def choice(layer: Layer) -> Value:
    layer.pass_over("beam_size", because="it is an argument of `search`")
    layer.lose(*_SEARCH_ONLY)
    layer.lose("base_beam_score_scale", default=1)
    loop, kind = layer.site.scope.loop, layer.get("input_type", "prob")
    if loop is None or loop.owner is None or loop.axis is None:
        raise Unsupported("a `choice` outside a loop has no counterpart")
    name, unguided = layer.get("target", None), layer.walk.knowledge.unguided
    if reason := unguided.get(layer.site.path):
        layer.warn(
            f"its `target` is left out, so only `search` runs its loop: {reason}"
        )
    target = layer.target(name) if name and not reason else None
    normalized, searches = layer.flag("length_normalization", True), layer.get(
        "search", None
    )
    exponent = layer.number("length_normalization_exponent", 1)
    factor = layer.number("prob_scale", 1)
    if target and (kind == "regression" or searches is False):
        _check_following(
            layer,
            loop.owner,
            "`search: False`" if searches is False else "`regression`",
        )
        return current_frame(target, target.time_axis, loop)
    layer.pass_over("add_to_beam_scores", because="a search always adds to them")
    if searches is not None:
        layer.warn(
            "`search` is left out: only the method `search` searches, and always"
        )
    (x,) = layer.exact_sources(1)
    if kind not in ("prob", "log_prob", "logits"):
        raise Unsupported(f"the `input_type` `{kind}` has no counterpart")
    if kind != "log_prob":
        x = (
            safe_log(x, use_fake_grad=False)
            if kind == "prob"
            else unary("log_softmax", x)
        )
    x = x if factor == 1 else layer.pairing.operator(number(factor), "*", x)
    body: dict[str, Any] = {"class": "choice"}
    if target and (reason := _why_unguided(layer, loop, target, x)):
        unguided[layer.site.path] = reason
    elif target and loop.axis != STEPS:
        if not target.sparse:
            raise Mismatch("its target holds no labels")
        if target.sparse.size != x.feature.size:
            raise Mismatch(
                f"it chooses among {x.feature.size} labels, but its target has "
                f"{target.sparse.size}"
            )
        x = layer.pairing.rename(x, x.feature, target.sparse, target)
        body["target"] = _along(layer, target, loop)
    body["from"] = x
    if loop.axis != STEPS and (label := _end_label(layer, loop)) is not None:
        body |= {
            "end_label": label,
            "max_steps": limit_of_steps(Layer(layer.walk, loop.owner)),
        }
    if normalized and "end" in loop.definitions:
        body["length_normalization"] = exponent
    text = layer.emit("choice", body)
    return x.then(text).swap(x.feature).but(dtype="int32", sparse=x.feature)


def _why_unguided(layer: Layer, loop: Scope, target: Value, x: Value) -> str | None:
    """A loop along its source needs the target only to train, and can do without."""
    if "data:source" not in loop.definitions or "end" in loop.definitions:
        return None
    if reason := layer.walk.why_foreign(target, layer.site.path):
        return reason
    if (
        target.sparse
        and x.optional_feature
        and target.sparse.resized(1).size == x.feature.size
    ):
        return "it lacks the blank, and so is no alignment"
    return None


def _check_following(layer: Layer, loop: Site, option: str) -> None:
    """For a `choice` that gives its target in search too, and so reads no scores."""
    inside = (inner_network(loop.definition) or {}).values()
    has_loss = any(isinstance(x, dict) and x.get("loss") for x in inside)
    if layer.site.name == "output" and not has_loss:
        raise Unsupported(
            f"with {option} it only repeats its target, and no loss needs its loop's layers"
        )
    layer.pass_over("from", "add_to_beam_scores", because="the warning says so")
    layer.warn(
        f"with {option} it always follows its target, and its scores are left out"
    )


def _along(layer: Layer, target: Value, loop: Scope) -> Value:
    """A target with the loop's axis, which RETURNN takes to be as long."""
    assert loop.axis and loop.owner
    if target.time_axis == loop.axis:
        return target
    layer.walk.dims.meet(target.time_axis, loop.axis)
    body = layer.walk.entries[loop.owner.spec_path].body
    assert isinstance(body, dict)
    return target.apply("resize", to=body["axis"])


def _end_label(layer: Layer, loop: Scope) -> int | None:
    if "end" not in loop.definitions:
        return None
    end = Site(loop, "end").definition
    is_test = end.get("class") == "compare" and end.get("kind") in (None, "equal", "==")
    label = end.get("value")
    if is_test and source_names(end) == [layer.site.name] and isinstance(label, int):
        return label
    layer.warn(
        "`end` is more than a test for one label, so search runs along the loop's axis"
    )
    return None


@translates("decide", "decide_keep_beam")
def decide(layer: Layer) -> Value:
    """Outside search it is a copy, and search gives its hypotheses best first."""
    layer.lose("length_normalization")
    x = layer.input()
    if layer.site.path not in layer.walk.knowledge.opened:
        return x
    site, body = _choice_behind(layer.walk, x.text) or (None, {})
    if site is None or site.scope.loop is None or site.scope.loop.owner is None:
        raise Mismatch("a search reads it, so it must read the `choice` of a loop")
    loop = site.scope.loop
    end, target = body.get("end_label"), body.get("target")
    assert loop.owner
    if loop.owner.definition.get("include_eos"):
        end = None
    elif loop.axis == STEPS:
        end = _end_label(Layer(layer.walk, site), loop)
    if end is not None and target:  # so that it loses one end label, as a result does
        target = call("pad", target, padding=[0, 1], value=end)
    best = layer.emit("best", call("best_hypothesis", x, target=target))
    steps = made_axis(best)
    y = Value(best, (BATCH, steps), steps, "int32", x.sparse)
    if end is None:
        return y.apply("copy")  # `best` keeps its name, which that of its dim holds
    is_kept = y.then(f"{y} != {end} or range({steps.name}) < length({y}) - 1")
    kept = axis_of_true_frames(layer, layer.named("is_kept", is_kept))
    return y.apply("resize", to=kept.name).swap(steps, kept)


def _choice_behind(walk: Walk, text: Any) -> tuple[Site, dict[str, Any]] | None:
    """The `choice` that a text is another name for, and its entry."""
    seen: set[str] = set()
    while isinstance(text, str) and (path := path_in(text)) and path not in seen:
        seen.add(path)
        entry = walk.entries.get(path, Entry(""))
        if entry.class_name == "choice" and isinstance(entry.body, dict):
            return walk.origins[path], entry.body
        text = entry.body
    return None


def decisions_read_by_search(walk: Walk) -> set[str]:
    """The `decide` layers whose best hypothesis a later `choice` needs."""
    scores = [
        [entry.body["from"], entry.body.get("max_steps")]
        for entry in walk.entries.values()
        if entry.class_name == "choice" and isinstance(entry.body, dict)
    ]
    return {
        site.path
        for path in needed_by_call(walk.entries, scores)
        if (site := walk.origins.get(path))
        and site.definition.get("class") == "decide"
        and _choice_behind(walk, walk.entries[path].body)
    }
