"""Computations on those frames or steps that a mask picks."""

from __future__ import annotations

from typing import Any

from codegen.returnn.importer.draft import reference
from codegen.returnn.importer.problems import Mismatch, Unsupported
from codegen.returnn.importer.translating.axes import find_axis
from codegen.returnn.importer.translating.classes.indexing import gathered
from codegen.returnn.importer.translating.layer import Layer, translates
from codegen.returnn.importer.translating.pairing import moved
from codegen.returnn.importer.translating.scopes import Scope, Site, source_names
from codegen.returnn.importer.translating.tensors import (
    BATCH,
    Axis,
    Value,
    call,
    made_axis,
)

_POSITIONS = "(positions)"  # no net dict has such a name


def open_masked(layer: Layer, network: dict[str, Any]) -> tuple[Scope, dict[str, Any]]:
    """The scope of the `unit`, and the entry around it."""
    layer.get("from", None)
    site, names = layer.site, source_names(layer.site.definition)
    if not layer.in_loop:
        name = layer.get("masked_from", None)
        if not name and len(names) > 1:
            raise Unsupported("its `from` must name one layer")
        data = {"class": "#picked", "#source": name or [*names, "data"][0]}
        inside = {"data": data, _POSITIONS: {"class": "#positions"}}
        return Scope(inside | network, site), {"class": "subnetwork"}
    condition = layer.read(layer.get("mask"))
    # Under a name that the layer `output` inside cannot hide.
    name = f"{site.name}:input"
    site.scope.definitions[name] = {"class": "copy", "from": names}
    scope = Scope({"data": {"class": "copy", "from": name}, **network}, site)
    default = f"prev:{reference(site.spec_path)}"
    return scope, {"class": "if", "cond": condition.text, "default": default}


@translates("masked_computation")
def masked_computation(layer: Layer) -> Value:
    walk, path = layer.walk, layer.site.spec_path
    if layer.in_loop:
        if layer.get("masked_from", None):
            layer.warn(
                "`masked_from` is taken to hold the frames of `from` that `mask` picks"
            )
        walk.states.setdefault(layer.site)  # a row that it skips keeps its last result
    elif layer.get("masked_from", None):
        layer.pass_over("mask", because="`masked_from` holds the picked frames")
    y = walk.read("output", walk.open(layer.site))
    layer.entries[path] = walk.entries[path]
    return y


def _mask(layer: Layer) -> Value:
    mask = layer.read(layer.get("mask"))
    if mask.dtype != "bool" or set(mask.axes) != {BATCH, mask.time}:
        raise Mismatch(f"its `mask` must hold a bool for each frame, not {mask.shape}")
    return mask.batch_major()


def _counted(mask: Value) -> Value:
    """How many frames are true, up to and including each."""
    counts = mask.apply("cast", dtype="int32").apply(
        "cumsum", axis=mask.dim(mask.time_axis)
    )
    return counts.but(dtype="int32")


def axis_of_true_frames(layer: Layer, mask: Value) -> Axis:
    """A dynamic axis with an element for each true frame.

    A CTC decoding makes one: false frames are blanks, and true ones take turns in two
    labels, so that none merge.
    """
    turns = call("where", mask, f"{_counted(mask)} % 2", 2)
    decoded = call("ctc_greedy_decode", call("one_hot", turns, dim=3))
    return made_axis(layer.emit("kept", decoded))


def _around(layer: Layer) -> Layer:
    """The `masked_computation` that a helper layer is a part of."""
    assert layer.site.scope.owner
    return Layer(layer.walk, layer.site.scope.owner)


@translates("#positions")
def true_positions(layer: Layer) -> Value:
    """The position of true frame `i` is the number of frames that count at most `i`."""
    mask = _mask(_around(layer))
    kept, time = axis_of_true_frames(layer, mask), mask.dim(mask.time_axis)
    counts = call("expand", _counted(mask), dim=kept.name)
    is_earlier = call("cast", f"{counts} <= {call('range', kept.name)}", dtype="int32")
    text = call("reduce_sum", is_earlier, axis=time)
    return Value(text, (BATCH, kept), kept, dtype="int32")


@translates("#picked")
def picked(layer: Layer) -> Value:
    """A layer from outside, as the `unit` sees it."""
    around, name = _around(layer), layer.site.definition.get("#source")
    x, is_input = around.read(name), layer.site.name == "data"
    is_ready = around.get("masked_from", None) is not None
    if (is_ready and is_input) or not x.dynamic_axes:
        return x
    if is_ready:
        raise Unsupported("with `masked_from`, the `unit` can read no other sequence")
    mask = _mask(around)
    if is_input:
        axis = find_axis(x, around.get("in_spatial_dim", "T"))
    elif mask.time in x.axes:
        axis = mask.time_axis
    else:
        raise Unsupported(f"cannot tell whether `{name}` has the frames of the `mask`")
    position = layer.read(_POSITIONS)
    y, kept = gathered(layer, x, axis, position, pairs=False), position.time_axis
    return moved(y, sorted(y.axes, key=lambda other: other != kept)).but(time=kept)


@translates("unmask")
def unmask(layer: Layer) -> Value:
    if layer.in_loop:
        layer.pass_over(
            "mask", because="its source has kept the result of the last true step"
        )
        return layer.input()
    (x,), mask = layer.exact_sources(1), _mask(layer)
    (name,) = source_names(layer.site.definition)
    site, _ = layer.walk.find(name, layer.site.scope)
    given = site.definition if isinstance(site, Site) else {}
    if any(
        isinstance(d, dict) and d.get("initial_output")
        for d in (given, given.get("unit"))
    ):
        raise Unsupported("outside a loop, its source can have no `initial_output`")
    time = mask.time_axis
    if time not in x.axes:
        # Before the first true frame the position is -1, which gives zeros.
        counts = _counted(mask)
        position = layer.named("positions", counts.then(f"{counts} - 1"))
        x = gathered(layer, x, x.time_axis, position, pairs=False)
    return moved(x, sorted(x.axes, key=lambda other: other != time)).but(time=time)
