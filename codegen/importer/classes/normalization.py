"""Layer norm, batch norm and their like."""

from __future__ import annotations

from typing import Any

from codegen.diagnostics import quoted_list
from codegen.importer.axes import find_axes
from codegen.importer.classes.dense import variable
from codegen.importer.classes.sequences import keeping
from codegen.importer.functions import reduced, unary
from codegen.importer.layer import Layer, translates
from codegen.importer.options import NUMBER, POSITIVE
from codegen.importer.problems import Unsupported
from codegen.importer.tensors import Axis, Value, number, unless
from codegen.importer.variables import Array, Variables, renamed

_BATCH_NORM_OPTIONS = """use_shift use_std use_sample force_sample momentum epsilon
update_sample_only_in_training delay_sample_update param_version gamma_init beta_init
masked_time fused fused_bn""".split()
_FIRST_VERSION_WITH_USUAL_BATCH_NORM = 12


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


@translates("norm")
def norm(layer: Layer) -> Value:
    x, operator = layer.input(), layer.pairing.operator
    axes = find_axes(x, layer.get("axis", None) or layer.get("axes"))
    weighted = find_axes(x, layer.get("param_shape", "F"))
    has_scale, has_bias = bool(layer.get("scale", True)), bool(layer.get("bias", True))
    if axes == weighted and len(axes) == 1 and axes[0].is_static:
        return _layer_norm(layer, x, axes[0], has_scale, has_bias)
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
    axes = find_axes(x, layer.get("axis", None) or layer.get("axes"))
    POSITIVE.check("p", p)
    total = reduced("sum", operator(unary("abs", x), "**", number(p)), axes)
    y = operator(total, "**", number(1 / p))
    return keeping(layer, x, y, axes) if layer.get("keep_dims", False) else y


@translates("batch_norm")
def batch_norm(layer: Layer) -> Value:
    x = layer.input()
    if find_axes(x, layer.get("axes", "F")) != [x.feature]:
        raise Unsupported("its `axes` must be the feature axis")
    given = {name: layer.get(name, None) for name in _BATCH_NORM_OPTIONS}
    return normalized_by_batch(layer, x, given)


def normalized_by_batch(layer: Layer, x: Value, options: dict[str, Any]) -> Value:
    if unknown := sorted(options.keys() - _BATCH_NORM_OPTIONS):
        raise Unsupported(f"`batch_norm` has no {quoted_list(unknown)}")
    given = {name: value for name, value in options.items() if value is not None}
    for name in given.keys() & {"momentum", "epsilon"}:
        NUMBER.check(name, given[name])
    is_usual = layer.version >= _FIRST_VERSION_WITH_USUAL_BATCH_NORM
    is_fixed = given.get("update_sample_only_in_training", is_usual)
    is_fixed = is_fixed or given.get("delay_sample_update", is_usual)
    if not is_fixed or given.get("force_sample"):
        layer.warn(
            "RETURNN's batch norm uses the current batch here, in evaluation too; ours "
            "uses the stored statistics, so results differ"
        )
    starts = given.get("gamma_init", 1), given.get("beta_init", 0)
    if given.get("use_sample") or starts != (1, 0):
        layer.warn("`use_sample`, `gamma_init` and `beta_init` are left out")
    theirs = {"mean": "mean", "variance": "variance"}
    theirs |= {"scale": "gamma"} if given.get("use_std", True) else {}
    theirs |= {"bias": "beta"} if given.get("use_shift", True) else {}

    def convert(found: Variables) -> dict[str, Array]:
        # What stands between the scope and these endings depends on the version.
        names = [name for name in found if name.startswith("batch_norm/")]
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
        "momentum": unless(given.get("momentum", 0.1 if is_usual else 0.99), 0.1),
        "epsilon": unless(given.get("epsilon", 1e-3), 1e-5),
        "scale": unless("scale" in theirs, True),
        "bias": unless("bias" in theirs, True),
    }
    return x.then(layer.emit_weighted("batch_norm", body, convert))
