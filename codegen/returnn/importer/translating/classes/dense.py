"""Layers that are weights, or a product with weights."""

from __future__ import annotations

import math
from typing import Any

from codegen.dims.tensor_type import FLOAT
from codegen.returnn.importer.draft import path_in
from codegen.returnn.importer.problems import Unsupported
from codegen.returnn.importer.translating.axes import find_axes
from codegen.returnn.importer.translating.classes.sequences import keeping
from codegen.returnn.importer.translating.formulas import activate
from codegen.returnn.importer.translating.functions import UNARY, made_by, reduced
from codegen.returnn.importer.translating.layer import Layer, translates
from codegen.returnn.importer.translating.pairing import arrange, expand, feature_last
from codegen.returnn.importer.translating.tensors import (
    ATOM,
    BATCH,
    Axis,
    Value,
    unless,
)
from codegen.returnn.importer.variables import Array, Convert, Variables, renamed

# Options of RETURNN's Theano backend, which only its training read.
_OLD_TRAINING_OPTIONS = """sprint_opts ce_smoothing ce_target_layer_align prior_scale
compute_priors compute_priors_exp_average loss_like_ce grad_filter""".split()


def variable(
    layer: Layer, role: str, axes: list[Axis], name: str, init: Any = None
) -> Value:
    """The layer's variable of this name, as a layer of its own."""
    body = {"class": "variable", "shape": [a.name for a in axes], "weight_init": init}
    return Value(layer.emit_weighted(role, body, renamed(weight=name)), tuple(axes))


def activated(layer: Layer, name: Any, y: Value) -> Value:
    """`y` after an activation, which becomes an option of its entry where it can."""
    entry = layer.entries.get(path_in(y.text) or "")
    is_plain = isinstance(name, str) and UNARY.get(name) and name != "stop_gradient"
    if is_plain and entry and isinstance(entry.body, dict):
        if entry.class_name != "embedding":
            entry.body["activation"] = UNARY[name]
            return made_by(UNARY[name], y.then(""), y)
    options = {"axis": "F"} if name in ("softmax", "log_softmax") else None
    y = layer.named("input_of_activation", y) if name else y
    return activate(layer, name, y, options)


def with_features(x: Value, text: str, out: Axis) -> Value:
    """The result of an entry that reads `feature_last(x)`, and replaces its features."""
    y = feature_last(x).then(text).floats()
    if x.sparse:
        return y.but(axes=(*x.axes, out), marked=None)
    return arrange(y.swap(x.feature, out), x.swap(x.feature, out).axes)


def beside_features(x: Value) -> list[Axis]:
    return [axis for axis in x.axes if axis != x.optional_feature]


@translates("linear", "hidden", "forward", "softmax")
def linear(layer: Layer) -> Value:
    layer.lose(*_OLD_TRAINING_OPTIONS)
    x = layer.input()
    out = layer.out_axis(beside_features(x))
    default = "softmax" if layer.class_name == "softmax" else None
    activation = layer.get("activation", default)
    has_bias = layer.flag("with_bias", True)
    is_transposed = layer.flag("use_transposed_weights")
    bias_init = layer.initializer("bias_init", "zeros")
    # Our embedding has no bias, and only whole layers share weights.
    is_apart = _shares_only_weight(layer, is_transposed) or bool(x.sparse)
    is_apart |= layer.site.path in layer.walk.knowledge.opened
    body = {
        "class": "embedding" if x.sparse else "linear",
        "from": feature_last(x),
        "out_dim": out.name,
        "bias": None if x.sparse else unless(has_bias and not is_apart, True),
        "weight_init": layer.initializer("forward_weights_init", "glorot_uniform"),
        "bias_init": bias_init if has_bias and not is_apart else None,
    }
    convert = _linear_weights(is_transposed, has_bias and not is_apart)
    role = (
        "product"
        if is_apart
        else "logits" if "softmax" in str(activation) else "linear"
    )
    y = with_features(x, layer.emit_weighted(role, body, convert), out)
    if has_bias and is_apart:
        y = layer.pairing.operator(
            y, "+", variable(layer, "bias", [out], "b", bias_init)
        )
    return activated(layer, activation, y)


def _shares_only_weight(layer: Layer, is_transposed: bool) -> bool:
    owner, own = layer.reused()
    if owner is None:
        return False
    paths = list(layer.walk.weighted.get(owner, {}).values())
    is_tied = bool(paths) and layer.walk.entries[paths[0]].class_name == "embedding"
    is_tied ^= bool(layer.sources()[0].sparse)
    is_flipped = is_transposed != bool(owner.definition.get("use_transposed_weights"))
    if paths and is_flipped != is_tied:
        raise Unsupported(
            "only an embedding and a projection share a transposed weight"
        )
    has_bias = [bool(x.definition.get("with_bias", True)) for x in (owner, layer.site)]
    if has_bias == [True, False]:
        own = {"b"}
    if own and not is_tied:
        layer.walk.knowledge.opened.add(owner.path)
    return bool(own) or is_tied or owner.path in layer.walk.knowledge.opened


def _linear_weights(is_transposed: bool, has_bias: bool) -> Convert:
    def convert(found: Variables) -> dict[str, Array]:
        weights = {"weight": found["W"].T if is_transposed else found["W"]}
        return weights | ({"bias": found["b"]} if has_bias else {})

    return convert


@translates("variable")
def variable_layer(layer: Layer) -> Value:
    layer.pass_over(
        "saveable",
        "non_critical_for_restore",
        because="a checkpoint without it is an error",
    )
    if layer.get("dtype", FLOAT) != FLOAT:
        raise Unsupported("only floats can be weights")
    axes: list[Axis] = []
    for size in layer.get("shape"):
        axes.append(layer.new_axis(size, axes))
    name = layer.site.variable
    layer.lose("init_by_layer")
    x = variable(layer, "weight", axes, name, layer.initializer("init", "zeros"))
    if layer.get("add_time_axis", False):
        one = layer.new_axis(1, axes, "one")
        x = arrange(expand(x, one), (one, *axes)).but(time=one)
    if layer.get("add_batch_axis", False):
        x = x.apply("expand", dim="batch").but(axes=(BATCH, *x.axes), binding=ATOM)
    return x


@translates("accumulate_mean")
def accumulated_mean(layer: Layer) -> Value:
    layer.pass_over("exp_average", because="the warning says that nothing updates it")
    x = layer.input()
    averaged = find_axes(x, layer.get("axes", "bt"))
    axes = [axis for axis in x.axes if axis not in averaged]
    count = math.prod(axis.static_size for axis in axes)
    uniform = 1 / count if layer.get("is_prob_distribution", False) else None
    y = variable(layer, "mean", axes, "mean", layer.get("initial_value", uniform))
    layer.warn("an `accumulate_mean` becomes a frozen weight, which nothing updates")
    entry = layer.entries[layer.part_path("mean")]
    assert isinstance(entry.body, dict)
    entry.body["trainable"], entry.decays = False, {}
    return y


@translates("elemwise_prod")
def elementwise_product(layer: Layer) -> Value:
    layer.pass_over("size", because="RETURNN only checks it")
    x = layer.input()
    axes = _static_axes_in_order(layer, x)
    return layer.pairing.operator(x, "*", variable(layer, "weight", axes, "W", "ones"))


@translates("weighted_sum")
def weighted_sum(layer: Layer) -> Value:
    x = layer.input()
    axes = _static_axes_in_order(layer, x)
    sizes = [axis.static_size for axis in axes]
    size = layer.get("size", None)
    if size not in (None, sizes) or layer.get("padding", "valid").lower() != "valid":
        raise Unsupported("only a sum over whole axes has a counterpart")
    weight = variable(layer, "weight", axes, "W", 1 / math.prod(sizes))
    y = reduced("sum", layer.pairing.operator(x, "*", weight), axes)
    is_kept = layer.get("keep_dims", size is not None)
    return keeping(layer, x, y, axes) if is_kept else y


def _static_axes_in_order(layer: Layer, x: Value) -> list[Axis]:
    chosen = find_axes(x, layer.get("axes"))
    return [axis for axis in x.axes if axis in chosen and axis.static_size]
