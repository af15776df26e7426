"""RETURNN's losses as ours. They stand outside all loops, and read stacked values."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from codegen.diagnostics import quoted_list
from codegen.importer.functions import reduced, safe_log, unary
from codegen.importer.layer import Layer
from codegen.importer.options import MAPPING, NUMBER, RATE, Form
from codegen.importer.pairing import feature_last
from codegen.importer.problems import Mismatch, Unsupported
from codegen.importer.tensors import Value, number, unless

Body = dict[str, Any]
Options = dict[str, Any]
# They choose among RETURNN's implementations of one function.
_NEUTRAL = (
    """use_flatten_frames use_fused debug_dump safe_log_opts use_native beam_width
auto_clip_target_len ignore_longer_outputs_than_inputs grad_wrt_softmax_in
logits_normalize""".split()
)


def has_counterpart(name: Any) -> bool:
    return isinstance(name, str) and name in _LOSSES


def translate_loss(layer: Layer, x: Value) -> Body:
    """The loss on `x`, the layer's result. Raises `Unsupported`."""
    name = layer.get("loss")
    if not has_counterpart(name):
        raise Unsupported(f"the loss `{name}` has no counterpart")
    options = dict(layer.get("loss_opts", {}))
    scale = layer.number("loss_scale", 1) * _take(options, "scale", NUMBER, 1)
    if options.pop("use_normalized_loss", False):
        layer.warn("`use_normalized_loss` is left out: divide `total` by `count`")
    body = _LOSSES[name](layer, x, options)
    if unread := [key for key in options if options[key] and key not in _NEUTRAL]:
        raise Unsupported(
            f"the loss `{name}` has no counterpart with {quoted_list(unread)}"
        )
    if count := body.pop("per", None):
        scale = f"{scale} / {count}"
    body["scale"] = unless(scale, 1)
    texts = {k: v.text if isinstance(v, Value) else v for k, v in body.items()}
    return {key: value for key, value in texts.items() if value is not None}


def _take(options: Options, name: str, form: Form, default: Any) -> Any:
    value = options.pop(name, None)
    return default if value is None else form.check(name, value)


def _logits(x: Value) -> Value:
    activation, before = x.before or ("", "")
    return x.then(before) if activation == "softmax" else safe_log(x)


def _framewise(layer: Layer, x: Value) -> Value:
    """The target, with the axes of `x`. RETURNN takes their lengths to be equal."""
    target = layer.target()
    if x.time and target.time and target.time not in x.axes:
        target = layer.pairing.rename(target, target.time, x.time, x)
    if not target.sparse and target.optional_feature and x.optional_feature:
        target = layer.pairing.rename(target, target.feature, x.feature, x)
    if not set(target.axes) <= set(x.axes):
        raise Mismatch(f"its result {x.shape} does not fit its target {target.shape}")
    return target


def _cross_entropy(layer: Layer, x: Value, options: Options) -> Body:
    is_raw = options.pop("input_type", "prob") == "logits"
    # RETURNN takes other probabilities as they are, even if their sum is not 1.
    is_normalized = is_raw or (x.before is not None and x.before[0] == "softmax")
    logits, target = feature_last(x if is_raw else _logits(x)), _framewise(layer, x)
    rate = _take(options, "label_smoothing", RATE, 0)
    focus = _take(options, "focal_loss_factor", NUMBER, 0)
    if not target.sparse:
        if is_normalized:
            return {"class": "cross_entropy", "from": logits, "target": target}
        return {"class": "loss", "from": f"-reduce_sum({target} * {logits})"}
    logits = layer.pairing.rename(logits, logits.feature, target.sparse, target)
    if rate and logits.feature.size == 1:
        raise Mismatch("label smoothing needs a second label")
    if focus or not is_normalized:
        scores = unary("log_softmax", logits) if is_normalized else logits
        return {"class": "loss", "from": _written_out(scores, target, focus, rate)}
    if rate:
        layer.warn(
            "with label smoothing, RETURNN subtracts a constant from the loss, and we do "
            "not; the gradients are equal"
        )
    # RETURNN spreads its share over the other labels, and we over all.
    count = logits.feature.static_size
    smoothing = f"{rate} * {count} / {count - 1}" if rate else None
    return {
        "class": "cross_entropy",
        "from": logits,
        "target": target,
        "smoothing": smoothing,
    }


def _written_out(scores: Value, target: Value, focus: float, rate: float) -> str:
    """The cross-entropy of log-probabilities, with focal loss and label smoothing."""
    chosen = scores.apply("gather", position=target)
    entropy = f"-{chosen}"
    if rate:
        other = rate / (scores.feature.static_size - 1)
        least = -(1 - rate) * math.log(1 - rate) - rate * math.log(other)
        total = reduced("sum", scores, [scores.feature])
        entropy = (
            f"({other - 1 + rate:.7g} * {chosen} - {other:.7g} * {total} - {least:.7g})"
        )
    return f"{entropy} * (1 - exp({chosen})) ** {focus}" if focus else entropy


def _sampled(layer: Layer, x: Value, options: Options) -> Body:
    if not options.get("use_full_softmax"):
        layer.warn("a `sampling_loss` becomes the full cross-entropy that it estimates")
    options.clear()
    return _cross_entropy(layer, x, options)


def _ctc(layer: Layer, x: Value, options: Options) -> Body:
    options.update(_take(options, "ctc_opts", MAPPING, {}))
    if not options.pop("ctc_merge_repeated", True):
        raise Unsupported("CTC that keeps repeated labels has no counterpart")
    logits = x if options.pop("output_in_log_space", False) else _logits(x)
    return {"class": "ctc", "from": feature_last(logits), "target": layer.target()}


def _dense_target(layer: Layer, x: Value) -> Value:
    target = _framewise(layer, x)
    if target.sparse:
        y = target.apply("one_hot", dim=x.dim(x.feature)).floats()
        return y.but(axes=(*y.axes, x.feature))
    return target


def _features(x: Value) -> int | None:
    return unless(x.feature.size, 1) if x.optional_feature else None


def _mse(layer: Layer, x: Value, options: Options) -> Body:
    target = _dense_target(layer, x)
    return {"class": "mse", "from": x, "target": target, "per": _features(x)}


def _l1(layer: Layer, x: Value, options: Options) -> Body:
    error = unary("abs", layer.pairing.operator(x, "-", _dense_target(layer, x)))
    is_mean = layer.get("loss") == "mean_l1"
    return {"class": "loss", "from": error, "per": _features(x) if is_mean else None}


def _binary_cross_entropy(layer: Layer, x: Value, options: Options) -> Body:
    operator, target = layer.pairing.operator, _framewise(layer, x)
    if target.dtype != "float32":
        target = target.apply("cast", dtype="float32").floats()
    true = operator(target, "*", unary("softplus", x.then(f"-{x}")))
    if weight := _take(options, "pos_weight", NUMBER, 0):
        true = operator(number(weight), "*", true)
    false = operator(operator(number(1), "-", target), "*", unary("softplus", x))
    return {"class": "loss", "from": operator(true, "+", false), "per": _features(x)}


_LOSSES: dict[str, Callable[[Layer, Value, Options], Body]] = {
    "ce": _cross_entropy,
    "sampling_loss": _sampled,
    "ctc": _ctc,
    "mse": _mse,
    "l1": _l1,
    "mean_l1": _l1,
    "bin_ce": _binary_cross_entropy,
    "as_is": lambda layer, x, options: {"class": "loss", "from": x},
}
