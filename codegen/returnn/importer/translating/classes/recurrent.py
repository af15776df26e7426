"""Recurrent cells, along a sequence or as one step of a loop."""

from __future__ import annotations

from typing import Any

from codegen.returnn.importer.draft import Entry, reference
from codegen.returnn.importer.problems import Mismatch, Unsupported
from codegen.returnn.importer.reading.dim_tags import is_dim
from codegen.returnn.importer.translating.axes import find_axis
from codegen.returnn.importer.translating.cells import Cell, translate_cell
from codegen.returnn.importer.translating.classes.dense import beside_features
from codegen.returnn.importer.translating.layer import Layer, translates
from codegen.returnn.importer.translating.pairing import arrange, feature_last
from codegen.returnn.importer.translating.scopes import Site, source_names
from codegen.returnn.importer.translating.tensors import (
    BATCH,
    Axis,
    Value,
    call,
    unless,
)
from codegen.returnn.importer.variables import Array, Variables

# Their state is `c` alone.
_CELLS_WITHOUT_H = ("nativelstm", "nativelstmlowmem")


def pass_over_running(layer: Layer) -> None:
    layer.pass_over(
        "optimize_move_layers_out", "unroll", because="they choose how to run"
    )
    if not layer.options.given.get("use_global_rec_step_offset"):
        layer.pass_over("use_global_rec_step_offset", because="it is off")
    layer.pass_over("cheating", because="RETURNN reads only that of a `choice`")


@translates("rnn_cell")
def cell_layer(layer: Layer) -> Value:
    """Also a `rec` whose unit is a cell."""
    pass_over_running(layer)
    layer.pass_over("back_prop", because="RETURNN reads it only for a net dict")
    if layer.get("sampling", 1) != 1 or not layer.flag("input_projection", True):
        raise Unsupported("`sampling` and `input_projection` have no counterpart")
    x = layer.input()
    if x.sparse:
        x = x.apply("one_hot").floats().but(axes=(*x.axes, x.sparse))
    x, given = feature_last(x), layer.get("axis", None)
    axis = x.time
    if given is not None:
        axis = None if is_dim(given, "step") else find_axis(x, given)
    if axis is None and not layer.in_loop:
        raise Mismatch(f"its input {x.shape} has no time axis")
    if axis == x.feature:
        raise Mismatch(f"it cannot run along the features of {x.shape}")
    cell = _cell(layer)
    if cell.adds_forget_bias and layer.site.decay:
        layer.warn("`L2` also decays the `forget_bias`, which is a part of `bias` here")
    out = layer.new_axis(cell.out_size, beside_features(x))
    direction = layer.get("direction", 1)
    if direction != 1 and axis is None:
        raise Unsupported("a step of a loop has no other `direction`")
    initial = _initial_state(layer, cell, out)
    is_learned = any(isinstance(value, str) for value in initial.values())
    if is_learned and set(beside_features(x)) - {BATCH, axis}:
        raise Mismatch(f"its `initial_state` lacks the further axes of {x.shape}")
    if any(initial.values()) or layer.site.path in layer.walk.knowledge.opened:
        text = _written_out(layer, cell, x, axis, out, direction, initial)
    else:
        body = {
            "class": cell.class_name,
            "from": x,
            "out_dim": out.name,
            "axis": axis and x.unless_sequence(axis),
            "direction": unless(direction, 1),
            **cell.options,
            **_initializers(layer),
        }
        text = layer.emit_weighted("cell", body, cell.convert)
    y = x.then(text).swap(x.feature, out).but(time=axis)
    return arrange(y, sorted(y.axes, key=lambda other: other != axis))


def _cell(layer: Layer) -> Cell:
    return translate_cell(
        layer.get("unit", "lstm"),
        layer.options.inner("unit_opts"),
        n_out=layer.out_size(),
        layer_class=str(layer.class_name),
        scope=layer.site.cell_variables.removeprefix(layer.site.variables),
        behavior_version=layer.version,
    )


def _initializers(layer: Layer) -> dict[str, Any]:
    option = (
        "weights_init" if layer.class_name == "rnn_cell" else "forward_weights_init"
    )
    weight = layer.initializer(option, "glorot_uniform")
    return {
        "weight_init": weight,
        "recurrent_init": layer.initializer("recurrent_weights_init", "glorot_uniform")
        or weight,
        "bias_init": layer.initializer("bias_init", "zeros"),
    }


def _initial_state(layer: Layer, cell: Cell, out: Axis) -> dict[str, Any]:
    """The `initial` of `c` and of `h`. None is zero."""
    given = layer.get("initial_state", 0)
    if isinstance(given, list):
        given = dict(zip("ch", given, strict=True))
    parts = given if isinstance(given, dict) else dict.fromkeys("ch", given)
    if not parts.keys() <= {"c", "h"}:
        raise Unsupported("its `initial_state` must have the keys `c` and `h`")
    initial: dict[str, Any] = {}
    for key, value in parts.items():
        if value in ("keep_over_epoch", "keep_over_epoch_no_init", "placeholder"):
            layer.warn("`initial_state` is left out: each sequence starts from zeros")
        elif value in ("ones", 1):
            initial[key] = 1.0
        elif value == "var":
            initial[key] = layer.emit_outside(
                f"initial_{key}",
                [out],
                f"initial_{key}",
                is_of_cell=layer.class_name == "rec" and not layer.in_loop,
            )
        elif value not in ("zeros", 0, None):
            if not isinstance(given, dict):
                raise Unsupported(
                    "its `initial_state` must name a layer for `c` and `h`"
                )
            x = layer.read(value)
            initial[key] = layer.pairing.rename(x, x.feature, out, Value("")).text
    return initial


def _written_out(
    layer: Layer,
    cell: Cell,
    x: Value,
    axis: Axis | None,
    out: Axis,
    direction: int,
    initial: dict[str, Any],
) -> str:
    """An LSTM in arithmetic, since our class neither takes nor gives its state."""
    if cell.class_name != "lstm" or cell.options.keys() - {"forget_bias_init"}:
        raise Unsupported("only a plain LSTM's state can be read or set")
    if cell.options.get("forget_bias_init"):
        layer.warn("its forget gate starts without the bias that RETURNN adds")
    inside, h = "", layer.site.spec_path
    if axis:
        loop = {"class": "rec", "axis": x.dim(axis), "direction": direction}
        layer.entries[h] = Entry({k: v for k, v in loop.items() if v != 1})
        inside, h, x = ".", f"{h}.output", layer.named("input", x).apply("rec_unstack")

    def convert(found: Variables) -> dict[str, Array]:
        import numpy

        ours = cell.convert(found)
        stacked = numpy.vstack([ours["weight"], ours["recurrent_weight"]])
        return {"weight": stacked, "bias": ours["bias"]}

    options = _initializers(layer)
    body = {
        "class": "linear",
        "from": call("concat", x, f"prev:{reference(h)}"),
        "out_dim": f"4 * {out.name}",
        "weight_init": options["weight_init"],
        "bias_init": options["bias_init"],
    }
    gates = layer.emit_weighted(f"{inside}gates", body, convert)
    i, f, g, o = (call("split", gates, parts=4, index=index) for index in range(4))
    before = f"prev:{reference(layer.part_path(f'{inside}c'))}"
    steps = f"sigmoid({f}) * {before} + sigmoid({i}) * tanh({g})"
    c = layer.emit(f"{inside}c", _state(steps, initial.get("c")))
    result = _state(f"sigmoid({o}) * tanh({c})", initial.get("h"))
    return layer.emit(".output" if axis else "h", result)


def _state(text: str, initial: Any) -> str | dict[str, Any]:
    return {"class": "eval", "expr": text, "initial": initial} if initial else text


@translates("get_last_hidden_state")
def last_hidden_state(layer: Layer) -> Value:
    layer.get("from", None)
    key, how = layer.get("key", "*"), layer.get("combine", "concat")
    states = [
        _last_state(layer, name, key) for name in source_names(layer.site.definition)
    ]
    if not states:
        raise Unsupported("it has no input")
    if how == "concat":
        return layer.pairing.concat(states)
    if how != "add":
        raise Unsupported(f"the `combine` `{how}` has no counterpart")
    for state in states[1:]:
        states[0] = layer.pairing.operator(states[0], "+", state)
    return states[0]


def _last_state(layer: Layer, name: str, key: Any) -> Value:
    site, is_previous = layer.walk.find(name, layer.site.scope)
    given = site.definition if isinstance(site, Site) else {}
    if not isinstance(site, Site) or not isinstance(given.get("unit"), str):
        raise Unsupported(f"`{name}` is no recurrent cell")
    h, cell = layer.read(name), _cell(Layer(layer.walk, site))
    keys = ["h"]
    if cell.class_name == "lstm":
        keys = ["c", "h"] if key in ("*", "flat") else [{0: "c", 1: "h"}.get(key, key)]
        unit, count = given["unit"].lower(), len(source_names(layer.site.definition))
        count = count if layer.get("combine", "concat") == "concat" else 1
        # Older RETURNNs ran `lstmp` as `nativelstm`, which the size gives away.
        is_old = unit == "lstmp" and layer.get("n_out", None) == count * cell.out_size
        if keys == ["c", "h"] and (is_old or unit in _CELLS_WITHOUT_H):
            keys = ["c"]
    if not set(keys) <= {"c", "h"}:
        raise Unsupported(f"the state of `{name}` has no `{key}`")
    if "c" in keys or not cell.options.get("zoneout_result", True):
        layer.walk.knowledge.opened.add(site.path)
    c = site.scope.spec_path((site.name, "c"), f"{site.name}_c")
    c = "prev:" * is_previous + reference(f"{site.spec_path}.c" if h.time else c)
    parts = [{"c": h.then(c), "h": h}[each] for each in keys]
    if axis := h.time:
        chosen, is_forward = h.unless_sequence(axis), given.get("direction") != -1
        options = {"axis": chosen} if is_forward else {"position": 0, "axis": chosen}
        function = "last" if is_forward else "gather"
        parts = [x.apply(function, **options).swap(axis) for x in parts]
    if BATCH not in h.axes:
        raise Mismatch(f"`{name}` has no batch axis")
    if len(parts[0].axes) > 2:
        raise Mismatch(f"RETURNN merges the further axes of `{name}` into the batch")
    return layer.pairing.concat(parts)
