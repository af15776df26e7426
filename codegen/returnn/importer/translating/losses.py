"""RETURNN's losses as ours. They stand outside all loops, and read stacked values."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from codegen.dims.tensor_type import FLOAT
from codegen.returnn.importer.problems import Mismatch, Unsupported
from codegen.returnn.importer.reading.option_forms import MAPPING, POSITIVE, RATE, WHOLE
from codegen.returnn.importer.reading.options import Options
from codegen.returnn.importer.translating.functions import reduced, safe_log, unary
from codegen.returnn.importer.translating.inputs import cast_to
from codegen.returnn.importer.translating.layer import Layer
from codegen.returnn.importer.translating.pairing import feature_last
from codegen.returnn.importer.translating.tensors import (
    BATCH,
    Before,
    Value,
    call,
    number,
    unless,
)

Body = dict[str, Any]
# One of RETURNN's losses may be the sum of several of ours, by their names' endings.
Bodies = dict[str, Body]
_OF_SAMPLING = """num_sampled num_splits sampler sampler_args remove_accidental_hits
nce_log_norm_term""".split()


def has_counterpart(name: Any) -> bool:
    return isinstance(name, str) and name in _LOSSES


def translate_loss(layer: Layer, x: Value) -> Bodies:
    """The loss on `x`, the layer's result. Raises `Unsupported`."""
    name = layer.get("loss")
    if not has_counterpart(name):
        raise Unsupported(f"the loss `{name}` has no counterpart")
    if layer.flag("only_on_eval"):
        raise Unsupported("with `only_on_eval` it is only a score")
    options = Options(layer.get("loss_opts", {}, MAPPING), "loss_opts")
    scale, outer = _scale(options, "scale"), _scale(layer.options, "loss_scale")
    scale = scale if outer == 1 else outer
    if options.flag("use_normalized_loss"):
        layer.warn("`use_normalized_loss` is left out: divide `total` by `count`")
        options.lose("custom_norm_factor", "custom_inv_norm_factor", default=None)
    options.pass_over(
        "custom_norm_factor",
        "custom_inv_norm_factor",
        because="only the reported score has them",
    )
    options.pass_over("use_flatten_frames", because="padding is left out either way")
    bodies = _LOSSES[name](layer, x, options)
    if unread := options.unread():
        raise Unsupported(f"the loss `{name}` has no counterpart with {unread}")
    for message in options.warnings():
        layer.warn(message)
    return {ending: _scaled(body, scale) for ending, body in bodies.items()}


def _scale(options: Options, name: str) -> Any:
    """None switches the loss off, as zero does."""
    return options.number(name, 0 if name in options.given else 1)


def _scaled(body: Body, scale: float) -> Body:
    count = body.pop("per", None)
    body["scale"] = f"{scale} / {count}" if count else unless(scale, 1)
    texts = {k: v.text if isinstance(v, Value) else v for k, v in body.items()}
    return {key: value for key, value in texts.items() if value is not None}


def _refuse_flags(options: Options, *names: str, default: bool = False) -> None:
    for name in names:
        if bool(options.get(name, default)) != default:
            raise Unsupported(
                f"the loss has no counterpart with `{name}: {not default}`"
            )


def _softmax_input(x: Value) -> Value | None:
    function, text, _ = x.before or Before("")
    return x.then(text) if function == "softmax" and text else None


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


def _log_probabilities(x: Value, options: Options) -> Value:
    """The logarithm that `ce` takes of a result that is not its layer's softmax."""
    given = options.inner("safe_log_opts")
    eps, is_fake = given.get("eps", 1e-20, POSITIVE), given.flag("use_fake_grad", True)
    if options.get("label_smoothing", 0):  # which RETURNN does not give these options
        return safe_log(x)
    is_own = (
        x.before is not None
        and x.before.function == "softmax"
        and x.before.is_activation
    )
    # Once its frames are picked out, RETURNN no longer sees which function made them.
    if (
        given.given
        and x.time
        and options.flag("use_flatten_frames", True)
        and not is_own
    ):
        x = x.but(before=None)
    return safe_log(x, eps, is_fake)


def _cross_entropy(layer: Layer, x: Value, options: Options) -> Bodies:
    options.pass_over(
        "use_fused", "debug_dump", because="they choose a kernel, and print"
    )
    _refuse_flags(options, "label_smoothing_gaussian")
    if (kind := options.get("input_type", "prob")) not in ("prob", "logits"):
        raise Unsupported(f"the `input_type` `{kind}` has no counterpart")
    scores = _log_probabilities(x, options)
    is_exact = scores.text == safe_log(x).text
    # RETURNN takes other probabilities as they are, even if their sum is not 1.
    logits = x if kind == "logits" else _softmax_input(x) if is_exact else None
    target, rate = _framewise(layer, x), options.get("label_smoothing", 0, RATE)
    focus = options.number("focal_loss_factor", 0)
    if not target.sparse:
        if rate or focus:
            raise Unsupported("`label_smoothing` and `focal_loss_factor` need labels")
        if logits:
            return {
                "": {
                    "class": "cross_entropy",
                    "from": feature_last(logits),
                    "target": target,
                }
            }
        return {
            "": {
                "class": "loss",
                "from": f"-reduce_sum({target} * {feature_last(scores)})",
            }
        }

    def by_label(y: Value) -> Value:
        assert target.sparse
        return layer.pairing.rename(feature_last(y), y.feature, target.sparse, target)

    if rate and x.feature.size == 1:
        raise Mismatch("label smoothing needs a second label")
    if focus or not logits:
        scores = unary("log_softmax", by_label(logits)) if logits else by_label(scores)
        text = _written_out(scores, target, rate)
        chosen = (scores if logits else by_label(x)).apply("gather", position=target)
        if focus:
            text += f" * (1 - {chosen.apply('exp') if logits else chosen}) ** {focus}"
        return {"": {"class": "loss", "from": text}}
    if rate:
        layer.warn(
            "with label smoothing, RETURNN subtracts a constant from the loss, and we do "
            "not; the gradients are equal"
        )
    # RETURNN spreads its share over the other labels, and we over all.
    count = x.feature.static_size
    smoothing = f"{rate} * {count} / {count - 1}" if rate else None
    body = {"from": by_label(logits), "target": target, "smoothing": smoothing}
    return {"": {"class": "cross_entropy", **body}}


def _written_out(scores: Value, target: Value, rate: float) -> str:
    """The cross-entropy of log-probabilities, with label smoothing."""
    chosen = scores.apply("gather", position=target)
    if not rate:
        return f"-{chosen}"
    other = rate / (scores.feature.static_size - 1)
    least = -(1 - rate) * math.log(1 - rate) - rate * math.log(other)
    total = reduced("sum", scores, [scores.feature])
    return f"({other - 1 + rate:.7g} * {chosen} - {other:.7g} * {total} - {least:.7g})"


def _sampled(layer: Layer, x: Value, options: Options) -> Bodies:
    if options.flag("use_full_softmax"):
        options.pass_over("nce_loss", because="nothing is sampled")
    else:
        layer.warn("a `sampling_loss` becomes the full cross-entropy that it estimates")
        options.lose("nce_loss")
    options.pass_over(*_OF_SAMPLING, because="nothing is sampled")
    return _cross_entropy(layer, x, Options({}, "loss_opts"))


def _ctc(layer: Layer, x: Value, options: Options) -> Bodies:
    options.pass_over("beam_width", because="only the reported error rate has it")
    given, is_native = options.inner("ctc_opts"), options.flag("use_native")
    given.pass_over(
        "ignore_longer_outputs_than_inputs",
        "zero_infinity",
        because="without them RETURNN has no finite loss for a row without an alignment",
    )
    _refuse_flags(options, "use_viterbi", "target_collapse_repeated")
    _refuse_flags(given, "preprocess_collapse_repeated")
    _refuse_flags(given, "ctc_merge_repeated", "label_loop", default=True)
    if not options.flag("output_in_log_space"):
        is_own = x.before is not None and x.before.is_activation
        x = (_softmax_input(x) if is_own else None) or safe_log(x)
    target = layer.target()
    if not target.sparse:
        raise Mismatch("its target holds no labels")
    is_normalized = x.before is not None and x.before.function == "log_softmax"
    x, blank = feature_last(x), given.get("blank_index", -1, WHOLE)
    body = {"class": "ctc", "from": x, "target": target, "blank": unless(blank, -1)}
    bodies = {"": body}
    if options.flag("auto_clip_target_len") and not is_native:
        fits = f"{call('length', target)} < {call('length', x)}"
        shorter = call("dim_of", x.apply("slice", stop=-1), axis=x.select(x.time_axis))
        clipped = {"target": target.apply("resize", to=shorter), "mask": f"not {fits}"}
        bodies = {"": body | {"mask": fits}, "_clipped": body | clipped}
    if (rest := _beside_softmax(x, given)) and not is_normalized:
        bodies["_unnormalized"] = {
            "class": "loss",
            "from": rest,
            "mask": _has_alignment(x, target),
        }
    return bodies


def _beside_softmax(x: Value, given: Options) -> str:
    """What the native CTC adds to ours for each frame, in its value or its gradient."""
    total = call("reduce_logsumexp", x)
    is_normalized = given.flag("logits_normalize", True)
    if given.flag("grad_wrt_softmax_in", True):
        mass = call("exp", total)
        return "" if is_normalized else f"{mass} - stop_gradient({mass}) - {total}"
    return f"stop_gradient({total}) - {total}" if is_normalized else f"-{total}"


def _has_alignment(x: Value, target: Value) -> str:
    repeats = f"{target.apply('slice', start=1)} == {target.apply('slice', stop=-1)}"
    count = call("reduce_sum", call("cast", repeats, dtype="int32"))
    return f"{call('length', target)} + {count} <= {call('length', x)}"


def _dense_target(layer: Layer, x: Value) -> Value:
    target = _framewise(layer, x)
    if target.sparse:
        y = target.apply("one_hot", dim=x.dim(x.feature)).floats()
        return y.but(axes=(*y.axes, x.feature))
    return target


def _features(x: Value) -> int | None:
    return unless(x.feature.size, 1) if x.optional_feature else None


def _mse(layer: Layer, x: Value, options: Options) -> Bodies:
    target = _dense_target(layer, x)
    return {"": {"class": "mse", "from": x, "target": target, "per": _features(x)}}


def _l1(layer: Layer, x: Value, options: Options) -> Bodies:
    error = unary("abs", layer.pairing.operator(x, "-", _dense_target(layer, x)))
    # RETURNN takes the mean along the first axis of a frame.
    frame = [a.size for a in feature_last(x).axes if a not in (BATCH, x.time)]
    is_mean = layer.get("loss") == "mean_l1" and frame
    return {
        "": {
            "class": "loss",
            "from": error,
            "per": unless(frame[0], 1) if is_mean else None,
        }
    }


def _binary_cross_entropy(layer: Layer, x: Value, options: Options) -> Bodies:
    operator, target = layer.pairing.operator, _framewise(layer, x)
    if not target.is_float:
        target = target.apply("cast", dtype=FLOAT).floats()
    true = operator(target, "*", unary("softplus", x.then(f"-{x}")))
    if (weight := options.number("pos_weight", None)) is not None:
        true = operator(number(weight), "*", true)
    false = operator(operator(number(1), "-", target), "*", unary("softplus", x))
    return {
        "": {"class": "loss", "from": operator(true, "+", false), "per": _features(x)}
    }


def _as_is(layer: Layer, x: Value, options: Options) -> Bodies:
    if options.flag("as_error"):
        raise Unsupported("with `as_error` it is only a score")
    return {"": {"class": "loss", "from": cast_to(x, FLOAT, layer.warn)}}


_LOSSES: dict[str, Callable[[Layer, Value, Options], Bodies]] = {
    "ce": _cross_entropy,
    "sampling_loss": _sampled,
    "ctc": _ctc,
    "mse": _mse,
    "l1": _l1,
    "mean_l1": _l1,
    "bin_ce": _binary_cross_entropy,
    "as_is": _as_is,
}
