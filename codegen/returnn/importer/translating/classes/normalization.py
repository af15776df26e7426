"""Layer norm, batch norm and their like."""

from __future__ import annotations

from typing import Any

from codegen.returnn.importer.problems import Unsupported
from codegen.returnn.importer.reading.option_forms import POSITIVE
from codegen.returnn.importer.reading.options import Options
from codegen.returnn.importer.translating.axes import find_axes
from codegen.returnn.importer.translating.classes.dense import variable
from codegen.returnn.importer.translating.classes.sequences import keeping
from codegen.returnn.importer.translating.functions import reduced, unary
from codegen.returnn.importer.translating.layer import Layer, translates
from codegen.returnn.importer.translating.tensors import Axis, Value, number, unless
from codegen.returnn.importer.variables import Array, Variables, renamed

_FIRST_VERSION_WITH_USUAL_BATCH_NORM = 12
_BATCH_NORM_SCOPES = ("batch_norm/", "rec/batch_norm/")  # the second is a `rec` layer's


@translates("layer_norm")
def layer_norm(layer: Layer) -> Value:
    x = layer.input()
    return _layer_norm(layer, x, x.feature, has_scale=True, has_bias=True)


def _layer_norm(
    layer: Layer, x: Value, axis: Axis, has_scale: bool, has_bias: bool
) -> Value:
    body = {
        "class": "layer_norm",
        "from": x,
        "axis": x.unless_feature(axis),
        "epsilon": unless(layer.number("epsilon", 1e-6), 1e-5),
        "scale": unless(has_scale, True),
        "bias": unless(has_bias, True),
    }
    convert = renamed(scale="scale" * has_scale, bias="bias" * has_bias)
    return x.then(layer.emit_weighted("norm", body, convert))


def _axis_or_axes(layer: Layer) -> Any:
    axis = layer.get("axis", None)
    return layer.get("axes") if axis is None else axis


@translates("norm")
def norm(layer: Layer) -> Value:
    x, operator = layer.input(), layer.pairing.operator
    axes = find_axes(x, _axis_or_axes(layer))
    weighted = find_axes(x, layer.get("param_shape", "F"))
    has_scale, has_bias = layer.flag("scale", True), layer.flag("bias", True)
    if axes == weighted and len(axes) == 1 and axes[0].is_static:
        return _layer_norm(layer, x, axes[0], has_scale, has_bias)
    layer.warn_of_padding(*axes)
    x = layer.named("input", x)
    y = layer.named("centred", operator(x, "-", reduced("mean", x, axes)))
    variance = reduced("mean", unary("square", y), axes)
    epsilon = number(layer.number("epsilon", 1e-6))
    y = operator(y, "*", unary("rsqrt", operator(variance, "+", epsilon)))
    if has_scale:
        y = operator(y, "*", variable(layer, "scale", weighted, "scale", "ones"))
    return (
        operator(y, "+", variable(layer, "bias", weighted, "bias")) if has_bias else y
    )


@translates("math_norm")
def math_norm(layer: Layer) -> Value:
    x, operator, p = layer.input(), layer.pairing.operator, layer.number("p")
    axes = find_axes(x, _axis_or_axes(layer))
    POSITIVE.check("p", p)
    total = reduced("sum", operator(unary("abs", x), "**", number(p)), axes)
    y = operator(total, "**", number(1 / p))
    return keeping(layer, x, y, axes) if layer.get("keep_dims", False) else y


@translates("batch_norm")
def batch_norm(layer: Layer) -> Value:
    x = layer.input()
    if find_axes(x, layer.get("axes", "F")) != [x.feature]:
        raise Unsupported("its `axes` must be the feature axis")
    return normalized_by_batch(layer, x, layer.options)


def _warn_of_statistics(layer: Layer, given: Options, is_usual: bool) -> None:
    """Where RETURNN normalises by other statistics, or keeps others."""
    is_fixed = given.flag("update_sample_only_in_training", is_usual)
    is_delayed = given.flag("delay_sample_update", is_usual)
    if given.flag("force_sample") or not (is_fixed or is_delayed):
        layer.warn(
            "RETURNN's batch norm uses the current batch here, in evaluation too; ours "
            "uses the stored statistics, so results differ"
        )
    elif not is_fixed:
        layer.warn(
            "without `update_sample_only_in_training`, RETURNN moves the statistics in "
            "evaluation too, and we do not"
        )
    if not given.flag("masked_time", True):
        layer.warn(
            "without `masked_time`, RETURNN's statistics in training include a batch's "
            "padding, and ours do not"
        )
    if layer.site.is_frozen:
        layer.warn(
            "without `trainable`, our batch norm uses the stored statistics in training "
            "too; RETURNN's uses the batch's, and moves the stored ones"
        )
    elif layer.site.decay:
        layer.warn(
            "RETURNN's `L2` counts the stored statistics too; the gradients are equal"
        )


def normalized_by_batch(layer: Layer, x: Value, given: Options | None) -> Value:
    given = given or Options({}, "batch_norm")
    is_usual = layer.version >= _FIRST_VERSION_WITH_USUAL_BATCH_NORM
    _warn_of_statistics(layer, given, is_usual)
    given.lose("use_sample", "beta_init")
    given.lose("gamma_init", default=1)
    given.pass_over(
        "param_version", because="it names the variables; each name is read"
    )
    given.pass_over("fused", "fused_bn", because="they choose a kernel")
    theirs = {"mean": "mean", "variance": "variance"}
    theirs |= {"scale": "gamma"} if given.flag("use_std", True) else {}
    theirs |= {"bias": "beta"} if given.flag("use_shift", True) else {}

    def convert(found: Variables) -> dict[str, Array]:
        # What stands between the scope and these endings depends on the version.
        names = [name for name in found if name.startswith(_BATCH_NORM_SCOPES)]
        full = {
            end: name for name in names for end in theirs.values() if name.endswith(end)
        }
        return {
            ours: found[full.get(end, f"batch_norm/{end}")].reshape(-1)
            for ours, end in theirs.items()
        }

    body = {
        "class": "batch_norm",
        "from": x,
        "axis": x.unless_feature(x.feature),
        "momentum": unless(given.number("momentum", 0.1 if is_usual else 0.99), 0.1),
        "epsilon": unless(given.number("epsilon", 1e-3), 1e-5),
        "scale": unless("scale" in theirs, True),
        "bias": unless("bias" in theirs, True),
    }
    return x.then(layer.emit_weighted("batch_norm", body, convert))
