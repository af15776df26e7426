"""The norms."""

from __future__ import annotations

from codegen.returnn.target.op import Op, Value
from codegen.returnn.target.support import lowers, refusal

_SHARED = "axis epsilon scale bias"
_NAMES = {"scale": "scale", "bias": "bias"}


def _flags(op: Op) -> dict[str, bool | None]:
    return {name: None if op.options[name] else False for name in _NAMES}


@lowers("layer_norm", options=_SHARED)
def layer_norm(op: Op) -> Value:
    axis, epsilon = op.options["axis"], op.options["epsilon"]
    has = [op.options[name] for name in _NAMES]
    if all(has):
        in_dim = axis if op.in_dim() else None
        layer = op.layer(
            "norm", "layer_norm", op.input(), in_dim=in_dim, epsilon=epsilon
        )
    else:
        shape = axis if any(has) else None
        layer = op.layer(
            "norm",
            "norm",
            op.input(),
            axis=axis,
            param_shape=shape,
            epsilon=epsilon,
            **_flags(op),
        )
    return op.holds(layer, _NAMES)


@lowers("rms_norm", options=_SHARED)
def rms_norm(op: Op) -> Value:
    options = {name: op.options[name] for name in ("epsilon", *_NAMES)}
    layer = op.block(
        "norm", "rms_norm_layer", op.input(), op.options["axis"], **options
    )
    return op.holds(layer, _NAMES)


@lowers("group_norm", options=f"{_SHARED} groups axes")
def group_norm(op: Op) -> Value:
    options = {name: op.options[name] for name in ("groups", "epsilon", *_NAMES)}
    axes = list(op.options["axes"])
    layer = op.block(
        "norm", "group_norm_layer", op.input(), op.options["axis"], axes=axes, **options
    )
    return op.holds(layer, _NAMES)


@lowers(
    "batch_norm",
    options=f"{_SHARED} momentum",
    limits="Unless it is frozen: not in a loop, and with at most one dynamic dim.",
)
def batch_norm(op: Op) -> Value:
    options, dynamic, is_frozen = op.options, op.type.dynamic_dims, op.node.frozen
    if not is_frozen and op.node.loop:
        raise refusal(
            "`batch_norm` in a loop", hint="apply it outside, or use `layer_norm`"
        )
    if not is_frozen and dynamic[1:]:
        raise refusal("`batch_norm` over several dynamic dims")
    source = op.input()
    if op.in_dim():
        if not is_frozen:  # the statistics are right only with the features last
            order = [
                *op.type.with_dims(op.type.layout).replace(options["axis"]).dims,
                options["axis"],
            ]
            source = op.layer("ordered", "transpose", source, perm=order)
        axes = {"F": options["axis"]} | ({"T": dynamic[0]} if dynamic else {})
        source = op.layer("axes", "reinterpret_data", source, set_axes=axes)
    layer = op.layer(
        "norm",
        "batch_norm",
        source,
        masked_time=bool(dynamic) and not is_frozen,
        momentum=0.0 if is_frozen else options["momentum"],
        epsilon=options["epsilon"],
        use_std=_flags(op)["scale"],
        use_shift=_flags(op)["bias"],
        use_sample=1.0 if is_frozen else None,
    )
    if not dynamic and not is_frozen:
        layer.options["use_sample"] = 1e-30
        layer.comment = (
            "With `use_sample` at 0, the stored variance would be the unbiased one."
        )
    names = {"scale": "gamma", "bias": "beta", "mean": "mean", "variance": "variance"}
    return op.holds(
        layer, {ours: f"batch_norm/v2_{name}" for ours, name in names.items()}
    )


@lowers("l2_normalize", options="axis epsilon")
def l2_normalize(op: Op) -> Value:
    axis, epsilon = op.options["axis"], op.options["epsilon"]
    return op.block("norm", "l2_normalize_layer", op.input(), axis, epsilon)
