"""Loops, subnetworks, and the layers of a search."""

from __future__ import annotations

from typing import Any

from codegen.returnn.importer.draft import Entry, reference
from codegen.returnn.importer.problems import Mismatch, Unsupported
from codegen.returnn.importer.reading.option_forms import NUMBER
from codegen.returnn.importer.translating.axes import find_axis
from codegen.returnn.importer.translating.classes.recurrent import (
    cell_layer,
    pass_over_running,
)
from codegen.returnn.importer.translating.formulas import step_limit
from codegen.returnn.importer.translating.functions import safe_log, unary
from codegen.returnn.importer.translating.layer import (
    DROPOUT_OPTIONS,
    Layer,
    translates,
)
from codegen.returnn.importer.translating.scopes import (
    Scope,
    Site,
    inner_network,
    source_names,
)
from codegen.returnn.importer.translating.tensors import Axis, Value, as_dtype, number

# The dim that a loop with `end` makes.
_STEPS = Axis("steps", None, origin="steps")
_DEFAULT_MAX_STEPS = 1000
_SEARCH_ONLY = """cheating scheduled_sampling random_sample_scale custom_score_combine
explicit_search_source explicit_search_sources keep_beams source_beam_sizes""".split()


def open_scope(layer: Layer) -> Scope:
    """The scope inside a loop or a subnetwork, whose entry it adds to the spec."""
    site, network = layer.site, inner_network(layer.site.definition) or {}
    layer.options.raw("subnetwork" if layer.class_name == "subnetwork" else "unit")
    if layer.class_name == "subnetwork":
        scope = Scope({**_arguments(layer), **network}, site)
        body: dict[str, Any] = {"class": "subnetwork"}
    elif layer.class_name == "masked_computation":
        scope, body = _masked(layer, network)
    else:
        scope, body = _loop(layer, network)
    layer.walk.entries[site.spec_path] = Entry(body)
    return scope


def _input_copy(layer: Layer, names: list[Any]) -> dict[str, Any]:
    """A layer that joins these sources, with the dropout of `layer`."""
    options = {key: layer.get(key, None) for key in DROPOUT_OPTIONS}
    return {"class": "copy", "from": names, **options}


def _source_names(layer: Layer) -> list[Any]:
    layer.get("from", None)
    return source_names(layer.site.definition)


def _arguments(layer: Layer) -> dict[str, Any]:
    """The layers through which a subnetwork reads its sources."""
    names = _source_names(layer)
    if layer.flag("concat_sources", True):
        copy = _input_copy(layer, [f"base:{name}" for name in names])
        return {"data": copy} if names else {}
    return {
        key: {"class": "copy", "from": f"base:{name}"}
        for index, name in enumerate(names)
        for key in (f"data:{index}", f"data:{name}", *["data"] * (index == 0))
    }


def _masked(layer: Layer, network: dict[str, Any]) -> tuple[Scope, dict[str, Any]]:
    if not layer.in_loop:
        raise Unsupported("a `masked_computation` has a counterpart only in a loop")
    site, condition = layer.site, layer.read(layer.get("mask"))
    # Under a name that the layer `output` inside cannot hide.
    name = f"{site.name}:input"
    site.scope.definitions[name] = {
        "class": "copy",
        "from": _source_names(layer),
    }
    scope = Scope({"data": {"class": "copy", "from": name}, **network}, site)
    default = f"prev:{reference(site.spec_path)}"
    return scope, {"class": "if", "cond": condition.text, "default": default}


@translates("masked_computation")
def masked_computation(layer: Layer) -> Value:
    if layer.get("masked_from", None):
        layer.warn(
            "`masked_from` is taken to hold the frames of `from` that `mask` picks"
        )
    walk, path = layer.walk, layer.site.spec_path
    walk.states.setdefault(layer.site)  # a row that it skips keeps its last result
    y = walk.read("output", walk.open(layer.site))
    layer.entries[path] = walk.entries[path]
    return y


@translates("unmask")
def unmask(layer: Layer) -> Value:
    """In a loop, a masked computation keeps its last result by itself."""
    layer.pass_over(
        "mask", because="its source has kept the result of the last true step"
    )
    if not layer.in_loop:
        raise Unsupported("an `unmask` has a counterpart only in a loop")
    return layer.input()


def _loop(layer: Layer, network: dict[str, Any]) -> tuple[Scope, dict[str, Any]]:
    site, given = layer.site, layer.site.definition
    names, frames, along = _source_names(layer), {}, None
    if names:
        name = names[0]
        joined = _input_copy(layer, names)
        if names[1:] or joined["dropout"]:
            name = f"{site.name}:input"
            site.scope.definitions[name] = joined
        x = layer.read(name)
        frame = {
            "class": "#frame",
            "from": f"base:{name}",
            "axis": layer.get("axis", None),
        }
        frames = {"data:source": frame}
        if x.time and "end" not in network:
            along = x.but(time=find_axis(x, layer.get("axis", "T")))
    target = given.get("size_target") or given.get("target")
    if along is None and target:
        along = layer.target(target)
    body: dict[str, Any] = {"class": "rec"}
    if layer.get("direction", 1) != 1:
        layer.warn(
            "RETURNN runs a net dict forwards whatever its `direction`, and so do we"
        )
    if not names:
        layer.pass_over(*DROPOUT_OPTIONS, because="it has no input")
    if along is not None:
        layer.pass_over(
            "max_seq_len",
            "max_seq_len_via",
            "include_eos",
            because="the axis gives the steps; a search reads the limit at its `choice`",
        )
        body["axis"] = along.dim(along.time_axis)
        return Scope({**frames, **network}, site, along.time_axis), body
    if "end" not in network:
        raise Unsupported("the loop has no source, no target and no `end`")
    scope = Scope({**frames, **network}, site, _STEPS)
    body |= {"end": reference(Site(scope, "end").spec_path), "max_steps": _limit(layer)}
    layer.walk.states.setdefault(Site(scope, "end"))  # nothing else asks for it
    return scope, body


def _limit(loop: Layer) -> str | int:
    if name := loop.get("max_seq_len_via", None):
        return loop.read(name).text
    given = loop.get("max_seq_len", None)
    if given is None:
        loop.warn(
            f"the loop has no `max_seq_len`, so {_DEFAULT_MAX_STEPS} is the limit"
        )
    if isinstance(given, str):
        return step_limit(loop, given).text
    return _DEFAULT_MAX_STEPS if given is None else int(given)


@translates("rec", "subnetwork")
def network_layer(layer: Layer) -> Value:
    if inner_network(layer.site.definition) is None:
        if layer.class_name == "subnetwork":
            raise Unsupported("its `subnetwork` must map names to layers")
        return cell_layer(layer)
    pass_over_running(layer)
    layer.lose("back_prop", default=True)
    layer.lose("forward_weights_init", "recurrent_weights_init", default=None)
    layer.lose("bias_init", "load_on_init")
    walk, path = layer.walk, layer.site.spec_path
    scope = walk.open(layer.site)
    result = walk.read("output", scope)
    if scope.axis and result.time and not walk.varies(Site(scope, "output")):
        layer.warn(
            "its `output` is a sequence that is the same at each step: we stack it, but "
            "RETURNN may take its time axis for that of the loop"
        )
    y = walk.outside(result, scope, layer.site.scope)
    layer.entries[path] = walk.entries[path]
    if scope.axis == _STEPS and not layer.get("include_eos", False):
        layer.warn(
            "the result includes the step at which `end` holds; RETURNN's does not"
        )
    return y


@translates("#frame", "rec_unstack")
def frame(layer: Layer) -> Value:
    (x,), loop = layer.exact_sources(1), layer.site.scope.loop
    if loop is None:
        raise Unsupported("it stands outside any loop")
    if layer.flag("declare_rec_time") and loop.axis == _STEPS:
        raise Unsupported("`declare_rec_time` has no counterpart in a loop with `end`")
    if x.time is None and layer.get("axis", None) is None:
        return x
    axis = find_axis(x, layer.get("axis", "T"))
    return _current(x, axis, loop)


def _current(x: Value, axis: Axis, loop: Scope) -> Value:
    chosen = None if axis == loop.axis else x.select(axis)
    return x.apply("rec_unstack", axis=chosen).swap(axis)


@translates(":i")
def step_index(layer: Layer) -> Value:
    if not layer.in_loop:
        raise Unsupported("`:i` stands outside any loop")
    return Value("step_index()", dtype="int32")


@translates("choice")
def choice(layer: Layer) -> Value:
    layer.pass_over("beam_size", because="it is an argument of `search`")
    layer.lose(*_SEARCH_ONLY)
    layer.lose("base_beam_score_scale", default=1)
    loop, kind = layer.site.scope.loop, layer.get("input_type", "prob")
    if loop is None or loop.owner is None or loop.axis is None:
        raise Unsupported("a `choice` outside a loop has no counterpart")
    target = layer.target(name) if (name := layer.get("target", None)) else None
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
        return _current(target, target.time_axis, loop)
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
    if target and loop.axis != _STEPS:
        if not target.sparse:
            raise Mismatch("its target holds no labels")
        x = layer.pairing.rename(x, x.feature, target.sparse, target)
        body["target"] = _along(layer, target, loop)
    body["from"] = x
    if loop.axis != _STEPS and (label := _end_label(layer, loop)) is not None:
        body |= {"end_label": label, "max_steps": _limit(Layer(layer.walk, loop.owner))}
    if normalized and "end" in loop.definitions:
        body["length_normalization"] = exponent
    text = layer.emit("choice", body)
    return x.then(text).swap(x.feature).but(dtype="int32", sparse=x.feature)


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
    return layer.input()


def initial_output(layer: Layer, x: Value) -> Any:
    """The `initial` of a layer that is a state. None is zero."""
    given = layer.get("initial_output", 0)
    if layer.site.path not in layer.walk.knowledge.states or given in (0, "zeros"):
        return None
    if given == "ones" or isinstance(given, int | float):
        return as_dtype(
            1 if given == "ones" else NUMBER.check("initial_output", given), x.dtype
        )
    if given == "var":
        name = f"init_{layer.site.name}_var"
        return layer.emit_outside("initial", [x.feature], name)
    if given == "apply(0)":
        raise Unsupported("the `initial_output` `apply(0)` has no counterpart")
    (_, start), _ = layer.pairing.align([x, layer.read(given)])
    return start.text
