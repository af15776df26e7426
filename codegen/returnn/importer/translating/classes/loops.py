"""Loops and subnetworks."""

from __future__ import annotations

from typing import Any

from codegen.returnn.importer.draft import Entry, reference
from codegen.returnn.importer.problems import Unsupported
from codegen.returnn.importer.reading.dim_tags import is_dim
from codegen.returnn.importer.reading.option_forms import NUMBER
from codegen.returnn.importer.translating.axes import find_axis
from codegen.returnn.importer.translating.classes.masking import open_masked
from codegen.returnn.importer.translating.classes.recurrent import (
    cell_layer,
    pass_over_running,
)
from codegen.returnn.importer.translating.dim_labels import sequence_of
from codegen.returnn.importer.translating.formulas import step_limit
from codegen.returnn.importer.translating.layer import (
    DROPOUT_OPTIONS,
    Layer,
    translates,
)
from codegen.returnn.importer.translating.scopes import (
    Scope,
    Site,
    has_choice,
    inner_network,
    source_names,
)
from codegen.returnn.importer.translating.tensors import (
    BATCH,
    Axis,
    Value,
    as_dtype,
)

# The dim that a loop with `end` makes.
STEPS = Axis("steps", None, origin="steps")
_DEFAULT_MAX_STEPS = 1000


def open_scope(layer: Layer) -> Scope:
    """The scope inside a loop or a subnetwork, whose entry it adds to the spec."""
    site, network = layer.site, inner_network(layer.site.definition) or {}
    layer.options.raw("subnetwork" if layer.class_name == "subnetwork" else "unit")
    if layer.class_name == "subnetwork":
        scope = Scope({**_arguments(layer), **network}, site)
        body: dict[str, Any] = {"class": "subnetwork"}
    elif layer.class_name == "masked_computation":
        scope, body = open_masked(layer, network)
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
    elif is_dim(given.get("axis"), "dynamic"):
        along = _along_dim(layer, network)
    target = given.get("size_target") or given.get("target")
    if along is None and target:
        along = layer.target(target)
    body: dict[str, Any] = {"class": "rec"}
    if layer.get("direction", 1) != 1:
        layer.warn(
            "RETURNN runs a net dict forwards whatever its `direction`, and so do we"
        )
    if layer.options.raw("reuse_params"):
        layer.warn(
            "RETURNN gives the layers of a net dict their own variables whatever its "
            "`reuse_params`, and so do we; one `name_scope` for both loops shares them"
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
        if layer.walk.knowledge.is_unguided(site):
            # Only a loop with `end` can have a `choice` without a target.
            length = along.apply("length", axis=along.unless_sequence(along.time_axis))
            body |= {"end": f"step_index() + 1 >= {length}", "max_steps": length.text}
            return Scope({**frames, **network}, site, STEPS), body
        body["axis"] = along.dim(along.time_axis)
        return Scope({**frames, **network}, site, along.time_axis), body
    if "end" not in network:
        raise Unsupported("the loop has no source, no target and no `end`")
    scope = Scope({**frames, **network}, site, STEPS)
    body |= {
        "end": reference(Site(scope, "end").spec_path),
        "max_steps": limit_of_steps(layer),
    }
    layer.walk.states.setdefault(Site(scope, "end"))  # nothing else asks for it
    return scope, body


def _along_dim(loop: Layer, network: dict[str, Any]) -> Value | None:
    """For a loop without a source: a sequence of its `axis`, unless `end` makes that."""
    label = loop.get("axis")
    for inner in network.values():
        if isinstance(inner, dict) and inner.get("class") == "rec_unstack":
            for name in map(str, source_names(inner)):
                if name.startswith("base:"):
                    loop.read(name.removeprefix("base:"))  # it may make the dim
    if label not in loop.walk.sequences and "end" in network:
        return None
    x, axis = sequence_of(loop, label)
    return x.but(time=axis)


def limit_of_steps(loop: Layer) -> str | int:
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
    has_end = scope.axis == STEPS and "end" in scope.definitions
    if has_end and not layer.get("include_eos", False):
        layer.warn(
            "the result includes the step at which `end` holds; RETURNN's does not"
        )
    return y


@translates("#frame", "rec_unstack")
def frame(layer: Layer) -> Value:
    (x,), loop = layer.exact_sources(1), layer.site.scope.loop
    if loop is None:
        raise Unsupported("it stands outside any loop")
    if layer.flag("declare_rec_time") and loop.axis == STEPS:
        raise Unsupported("`declare_rec_time` has no counterpart in a loop with `end`")
    if x.time is None and layer.get("axis", None) is None:
        return x
    axis = find_axis(x, layer.get("axis", "T"))
    if loop.axis == STEPS and "end" in loop.definitions:
        if any(map(has_choice, loop.definitions.values())):
            layer.warn(
                "it reads a frame at each step, so a search that takes more steps than "
                "there are frames fails: import the config as it is for search"
            )
    return current_frame(x, axis, loop)


def current_frame(x: Value, axis: Axis, loop: Scope) -> Value:
    chosen = None if axis == loop.axis else x.select(axis)
    return x.apply("rec_unstack", axis=chosen).swap(axis)


@translates("cum_concat")
def cum_concat(layer: Layer) -> Value:
    x, axis, loop = layer.input(), layer.get("axis", None), layer.site.scope.loop
    if loop is None or loop.owner is None:
        raise Unsupported("it stands outside any loop")
    if axis is not None and not is_dim(axis, "step"):
        raise Unsupported("its `axis` must be `single_step_dim`, in RETURNN too")
    name = f"{loop.owner.spec_path.rpartition('.')[2]}.so_far"
    so_far = Axis(name, None, label=layer.get("out_spatial_dim"))
    axes = (BATCH, so_far, *(axis for axis in x.axes if axis != BATCH))
    return x.apply("history").but(marked=x.optional_feature).with_axes(axes)


@translates(":i")
def step_index(layer: Layer) -> Value:
    if not layer.in_loop:
        raise Unsupported("`:i` stands outside any loop")
    return Value("step_index()", dtype="int32")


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
