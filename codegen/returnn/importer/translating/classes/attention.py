"""Attention, and the products and encodings that it is made of."""

from __future__ import annotations

from typing import Any

from codegen.returnn.importer.problems import Mismatch, Unsupported
from codegen.returnn.importer.translating.axes import find_axes, find_axis
from codegen.returnn.importer.translating.classes.dense import (
    beside_features,
    variable,
    with_features,
)
from codegen.returnn.importer.translating.classes.indexing import masked, window_mask
from codegen.returnn.importer.translating.common_options import check_read
from codegen.returnn.importer.translating.dim_names import HEADS
from codegen.returnn.importer.translating.functions import softmax, unary
from codegen.returnn.importer.translating.layer import (
    DROPOUT_OPTIONS,
    Layer,
    translates,
)
from codegen.returnn.importer.translating.pairing import (
    arrange,
    expand,
    feature_last,
    moved,
    partners,
    squeeze,
)
from codegen.returnn.importer.translating.scopes import Scope, Site
from codegen.returnn.importer.translating.sharing import reused_layer
from codegen.returnn.importer.translating.tensors import (
    BATCH,
    Axis,
    Value,
    call,
    number,
    unless,
)
from codegen.returnn.importer.variables import Array, Variables

_FIRST_VERSION_WITH_PLAIN_DOT = 3
# Finite, so that a window without any frame gives no NaN.
_EXCLUDED_ENERGY = -1e30


@translates("softmax_over_spatial")
def softmax_over_spatial(layer: Layer) -> Value:
    x = layer.input()
    axis = find_axis(x, layer.get("axis", "T"))
    if not layer.get("use_time_mask", True):
        layer.warn_of_padding(axis)
    if factor := layer.number("energy_factor", None):
        x = layer.pairing.operator(x, "*", number(factor))
    if mask := window_mask(layer, x, axis):
        x = masked(layer, x, mask, _EXCLUDED_ENERGY)
    y = softmax("log_softmax" if layer.get("log_space", False) else "softmax", x, axis)
    y = y.but(before=y.before and y.before._replace(is_activation=True))
    return moved(y, sorted(y.axes, key=lambda other: other == axis))


def _product(
    layer: Layer,
    a: Value,
    b: Value,
    summed: list[tuple[Axis, Axis]],
    free: tuple[list[Axis], list[Axis]],
) -> Value:
    """RETURNN's `dot`: the shared axes, then those `free` in `a`, then those in `b`."""
    a_free, b_free = free
    shared = [x for x in a.axes if x not in (*a_free, *(x for x, _ in summed))]
    b_shared = [x for x in b.axes if x not in (*b_free, *(x for _, x in summed))]
    found = partners(b_shared, shared, any_time=True)
    if {*shared, BATCH} - {*found.values(), BATCH} or {*b_shared} - {*found, BATCH}:
        raise Mismatch(f"the other axes of {a.shape} and {b.shape} do not match")
    for index, axis in enumerate(b_free):
        if axis in a.axes and axis != BATCH:
            if not axis.is_static:
                raise Unsupported(
                    "a product of a sequence with itself has no counterpart"
                )
            b_free[index] = layer.new_axis(axis.size, (*a.axes, *b.axes))
            b = b.apply("copy_dim", axis=b.select(axis), to=b_free[index].name)
            b = b.swap(axis, b_free[index])
    for old, new in [*found.items(), *((y, x) for x, y in summed)]:
        b = layer.pairing.rename(b, old, new, a)
    over = [x for x, _ in summed]
    text = call(
        "dot", a, b, reduce=None if over == a.static_axes[-1:] else a.select_all(over)
    )
    ours = [x for x in dict.fromkeys((*a.axes, *b.axes)) if x not in over]
    if len(ours) > len(a.axes) - len(over) and set(ours) <= set(b.axes):
        ours = [x for x in b.axes if x not in over]
    time = next((x for x in (a.time, b.time) if x in ours), None)
    y = Value(text, time=time).with_axes(ours)
    return arrange(y, list(dict.fromkeys((*shared, *a_free, *b_free, *ours))))


@translates("dot")
def dot(layer: Layer) -> Value:
    (a, b), given = layer.exact_sources(2), layer.site.definition
    is_old = layer.version < _FIRST_VERSION_WITH_PLAIN_DOT
    is_auto = "auto" in (given.get("var1"), given.get("var2"))
    is_auto |= not is_old and not {"var1", "var2"} <= given.keys()
    both = layer.get("reduce", None)
    over = [
        find_axes(x, layer.get(option, default) if both is None else both)
        for x, option, default in ((a, "red1", -1), (b, "red2", -2))
    ]
    if not layer.flag("use_mask", True):
        layer.warn_of_padding(*over[0])
    var1, var2 = layer.options.raw("var1", -2), layer.options.raw("var2", -1)
    if is_auto:
        a_rest = [axis for axis in a.axes if axis not in over[0]]
        b_rest = [axis for axis in b.axes if axis not in over[1]]
        a_free = [axis for axis in a_rest if not any(map(axis.is_same_dim, b_rest))]
        free = a_free, [
            axis for axis in b_rest if not any(map(axis.is_same_dim, a_rest))
        ]
    else:
        free = find_axes(a, var1), find_axes(b, var2)
    if any(set(summed) & set(kept) for summed, kept in zip(over, free, strict=True)):
        raise Mismatch(f"it both sums over and keeps an axis of {a.shape} or {b.shape}")
    if len(over[0]) != len(over[1]):
        raise Mismatch(f"it sums over more axes of one of {a.shape} and {b.shape}")
    y = _product(layer, a, b, list(zip(*over, strict=True)), free)
    is_added = (
        layer.flag("add_var2_if_empty", True) and is_old and not is_auto and not free[1]
    )
    if is_added and not _only_weighs(layer.site.scope, layer.site.name):
        return expand(y, layer.new_axis(1, y.axes, "one"))
    return y


def _only_weighs(scope: Scope, name: str, depth: int = 4) -> bool:
    """Whether a layer ends as attention weights alone, which need no axis of size 1."""
    readers = scope.readers.get(name, {})
    return (
        bool(readers)
        and depth > 0
        and all(
            (x.get("class") == "generic_attention" and x.get("auto_squeeze", True))
            or (
                x.get("class") in ("softmax_over_spatial", "dropout")
                and _only_weighs(scope, other, depth - 1)
            )
            for other, x in readers.items()
        )
    )


@translates("generic_attention")
def generic_attention(layer: Layer) -> Value:
    weights = layer.read(layer.get("weights")).batch_major()
    base, squeezes = layer.read(layer.get("base")), layer.flag("auto_squeeze", True)
    time = base.time_axis
    along = partners([time], weights.dynamic_axes or weights.axes, any_time=True)
    if time not in along:
        raise Mismatch(f"the weights {weights.shape} lack the time of {base.shape}")
    heads = [axis for axis in base.spatial_axes if axis != time]
    free: list[Axis] = []
    for axis in reversed(weights.axes):
        if axis in (BATCH, along[time]):
            continue
        if heads and heads[-1].size == axis.size:
            heads.pop()
        elif squeezes and axis.size == 1:
            weights = squeeze(weights, axis)
        else:
            free.insert(0, axis)
    return _product(layer, weights, base, [(along[time], time)], (free, [base.feature]))


@translates("dot_attention", "concat_attention")
def simple_attention(layer: Layer) -> Value:
    query, operator = layer.input(), layer.pairing.operator
    keys, base = layer.read(layer.get("base_ctx")), layer.read(layer.get("base"))
    if layer.class_name == "concat_attention":
        keys = unary("tanh", operator(keys, "+", query))
        query = variable(layer, "v", [keys.feature], "v", "glorot_uniform")
    own = [axis for axis in keys.axes if axis not in (keys.feature, *query.axes)]
    energy = _product(layer, keys, query, [(keys.feature, query.feature)], (own, []))
    if factor := layer.number("energy_factor", None):
        energy = operator(energy, "*", number(factor))
    weights = layer.named("weights", softmax("softmax", energy, keys.time_axis))
    summed = [(keys.time_axis, base.time_axis)]
    return _product(layer, weights.batch_major(), base, summed, ([], [base.feature]))


@translates("self_attention")
def self_attention(layer: Layer) -> Value:
    x, count = layer.input().batch_major(), layer.get("num_heads")
    x = x.apply("one_hot").floats().but(axes=(*x.axes, x.sparse)) if x.sparse else x
    size = layer.get("total_key_dim")
    is_causal = layer.get("attention_left_only", False)
    value_size = layer.out_size()
    if size % count or value_size % count:
        raise Unsupported(
            "`n_out` and `total_key_dim` must be multiples of `num_heads`"
        )
    if x.time is None and not (layer.in_loop and is_causal):
        raise Mismatch("without a time axis it must be in a loop, and look left only")
    if set(beside_features(x)) - {BATCH, x.time}:
        raise Mismatch(f"RETURNN takes no further axes, as {x.shape} has")
    layer.lose("restrict_state_to_last_seq", "state_var_lengths")
    if layer.options.raw("initial_state"):
        layer.lose("initial_state", default="zeros")
    heads = layer.new_axis(count, (), HEADS)
    head = (
        None
        if x.feature.size == size
        else layer.new_axis(size // count, [heads], "head")
    )
    value = None
    if value_size != size:
        value = layer.new_axis(value_size // count, [heads], "value")
    shift = _key_shift(layer)
    table, position = _relative_positions(layer, shift, size // count)

    def convert(found: Variables) -> dict[str, Array]:
        matrix, key = found["QKV"], size // count
        parts = matrix.reshape(len(matrix), count, -1)
        cuts = {"query": (0, key), "key": (key, 2 * key), "value": (2 * key, None)}
        weights = {
            f"{name}.weight": parts[:, :, start:stop].reshape(len(matrix), -1)
            for name, (start, stop) in cuts.items()
        }
        return weights | ({"position.weight": table(found)} if table else {})

    body = {
        "class": "self_attention",
        "from": feature_last(x),
        "heads": heads.name,
        "head_dim": head and head.name,
        "value_dim": value and value.name,
        "axis": x.time and x.unless_sequence(x.time),
        "causal": bool(is_causal) or None,
        **position,
        "dropout": layer.number("attention_dropout", 0) or None,
        "bias": False,
        "output_projection": False,
        "weight_init": layer.initializer("forward_weights_init", "glorot_uniform"),
    }
    part = value or head
    out = Axis(f"{heads.name} * {part.name}", int(value_size)) if part else x.feature
    text = layer.emit_weighted("attention", body, convert)
    if shift and not layer.site.is_frozen:
        decays = {f".{name}": layer.site.decay for name in ("query", "key", "value")}
        of_table = {} if shift.flag("fixed") else shift.decays(".position")
        decays |= {".position": 0} | of_table
        layer.entries[layer.part_path("attention")].decays = decays
    y = with_features(x, text, out)
    return moved(y, sorted(y.axes, key=lambda axis: axis == out))


def _key_shift(layer: Layer) -> Layer | None:
    """The layer that `key_shift` names, which becomes a part of this one."""
    if (name := layer.get("key_shift", None)) is None:
        return None
    site, _ = layer.walk.find(name, layer.site.scope)
    if (
        not isinstance(site, Site)
        or site.options.raw("class") != "relative_positional_encoding"
    ):
        raise Unsupported("its `key_shift` must be a `relative_positional_encoding`")
    return Layer(layer.walk, site)


def _relative_positions(
    layer: Layer, shift: Layer | None, size: int
) -> tuple[Any, dict[str, Any]]:
    """The way to the table of `key_shift`, and the options that stand for it."""
    if shift is None:
        return None, {}
    if shift.get("n_out", None) != size:
        raise Unsupported("its `key_shift` must have the size of a head")
    site, is_fixed = shift.site, shift.flag("fixed")
    distance = shift.get("clipping", 16)
    shift.pass_over("from", *DROPOUT_OPTIONS, because="only its input's length counts")
    if not shift.options.given.get("query_offset"):
        shift.pass_over("query_offset", because="it is zero")
    _warn_of_table(layer, shift)
    owner, _ = layer.reused()
    if owner and not is_fixed:
        theirs = _key_shift(Layer(layer.walk, owner))
        if theirs is None or theirs.site.variables != site.variables:
            name, _ = reused_layer(shift.options)
            if theirs is None or name != theirs.site.name:
                raise Unsupported("it shares its weights, but not its `key_shift`")
    check_read(shift)

    def table(found: Variables) -> Array:
        if is_fixed:
            return _sinusoids(2 * distance + 1, size)
        return found[f"/{site.variables}/encoding_matrix"]

    return table, {"position": "clipped", "max_distance": unless(distance, 16)}


def _warn_of_table(layer: Layer, shift: Layer) -> None:
    """The table is one of the attention's weights here, and fares as they do."""
    site, init = shift.site, "forward_weights_init"
    own, theirs = (x.options.raw(init) or "glorot_uniform" for x in (shift, layer))
    if shift.flag("fixed"):
        layer.warn(
            "the `fixed` relative positions become a weight: a checkpoint's conversion "
            "fills it with the sinusoids, and training changes it"
        )
        return
    if own != theirs:
        shift.warn(f"its `{init}` is left out: it gets that of its attention")
    if site.is_frozen != layer.site.is_frozen:
        shift.warn("its `trainable` is left out: it gets that of its attention")
    readers = (Site(site.scope, other).definition for other in site.scope.definitions)
    if sum(other.get("key_shift") == site.name for other in readers) > 1:
        layer.warn("layers that shared one `key_shift` each get a copy of its weights")


def _sinusoids(length: int, size: int) -> Array:
    import numpy

    rates = 1e4 ** (-numpy.arange(size // 2) / max(size // 2 - 1, 1))
    angles = numpy.arange(length)[:, None] * rates
    table = numpy.hstack([numpy.sin(angles), numpy.cos(angles)])
    return numpy.pad(table, [(0, 0), (0, size % 2)])


@translates("relative_positional_encoding")
def relative_positional_encoding(layer: Layer) -> Value:
    raise Unsupported(
        "it has a counterpart only as the `key_shift` of a `self_attention`"
    )


@translates("positional_encoding")
def positional_encoding(layer: Layer) -> Value:
    x, is_added = layer.named("input", layer.input()), layer.get("add_to_input", False)
    given = layer.get("axis", None)
    axis = x.time if given is None else find_axis(x, given)
    if layer.get("constant", -1) != -1:
        raise Unsupported("a `constant` position has no counterpart")
    frame = feature_last(x)
    if not is_added:
        others = beside_features(x)
        out = layer.out_axis(others)
        zeros = call("constant", 0, shape=[x.dim(a) for a in (*others, out)])
        frame = Value(zeros, (*others, out), x.time)
    axis_option = axis and frame.unless_sequence(axis)
    y = frame.apply("positional_encoding", axis=axis_option, layout="concatenated")
    return layer.pairing.operator(x, "+", y) if is_added else y
