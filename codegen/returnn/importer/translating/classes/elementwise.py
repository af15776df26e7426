"""Layers that become expressions, element by element."""

from __future__ import annotations

import re
from functools import reduce
from typing import Any

from codegen.returnn.importer.problems import Mismatch, Unsupported
from codegen.returnn.importer.reading.option_forms import python_in
from codegen.returnn.importer.translating.classes.dense import variable
from codegen.returnn.importer.translating.formulas import (
    activate,
    evaluate,
    reads_only_magnitudes,
)
from codegen.returnn.importer.translating.functions import OPERATORS, reduced, tensor
from codegen.returnn.importer.translating.inputs import cast_to
from codegen.returnn.importer.translating.layer import (
    DROPOUT_OPTIONS,
    Layer,
    translates,
)
from codegen.returnn.importer.translating.pairing import feature_last, moved
from codegen.returnn.importer.translating.tensors import (
    Axis,
    Value,
    number,
    unless,
)

_GATES = ("sigmoid", "swish", "gelu", "relu", "tanh", "identity")
_AUGMENTATION = re.compile(r"(?i)transform$|spec_?aug")
_CONFIG_FUNCTION = re.compile(r"""typed_(?:value\(|dict\[)['"](\w+)['"][)\]]\(source""")
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_OF_EFFECTS = """summarize extra_print_args filename extra dump_whole_batches labels
extend_existing_file dump_per_run meta_loss_scale gradient""".split()


@translates("copy", "dropout", "identity")
def copy(layer: Layer) -> Value:
    return layer.input()


@translates("print", "hdf_dump", "tikhonov_regularization", "synthetic_gradient")
def copy_with_effect(layer: Layer) -> Value:
    layer.pass_over(*_OF_EFFECTS, because="the warning says that its effect is gone")
    layer.warn(f"a `{layer.class_name}` becomes a copy, and does nothing else")
    return layer.input()


@translates("source")
def source(layer: Layer) -> Value:
    key = layer.get("data_key", None)
    return layer.read(f"data:{key}" if key else "data")


@translates("activation")
def activation(layer: Layer) -> Value:
    name = layer.get("activation", None)
    layer.takes_magnitudes = name == "abs"
    x = layer.input()
    if "softmax" in str(name):
        x = layer.named(
            "logits", moved(x, sorted(x.axes, key=lambda a: a == x.feature))
        )
    return activate(layer, name, x, layer.get("opts", {}))


@translates("scaled_grad")
def scaled_gradient(layer: Layer) -> Value:
    layer.lose("shift", "scale_shift_by_sum_over_axis", "clip_max_axis")
    x, scale = layer.named("input", layer.input()), layer.number("scale")
    fixed, operator = x.apply("stop_gradient"), layer.pairing.operator
    if not scale:
        return fixed
    return operator(fixed, "+", operator(number(scale), "*", operator(x, "-", fixed)))


@translates("cast")
def cast(layer: Layer) -> Value:
    x = layer.input()
    y = cast_to(x, layer.get("dtype"), layer.warn)
    if x.sparse and not y.sparse and y.dtype == "int32":
        return y.apply("cast", sparse=x.sparse.name).but(sparse=x.sparse)
    return y


@translates("combine", "eval")
def combine(layer: Layer) -> Value:
    kind = (
        layer.get("kind", "eval") if layer.class_name == "eval" else layer.get("kind")
    )
    if kind == "eval":
        layer.takes_magnitudes = reads_only_magnitudes(layer.options.given.get("eval"))
    sources = layer.sources()
    layer.pass_over(
        "eval_for_output_loss",
        because="only `via_layer` reads it, which earns a warning",
    )
    if kind == "eval":
        x = _spec_augment(layer, sources) or evaluate(
            layer, layer.get("eval"), sources, layer.get("eval_locals", {})
        )
    else:
        x = _combined(layer, kind, sources)
    if layer.flag("with_bias"):
        if x.axes[-1:] != (x.feature,):
            raise Mismatch(f"`with_bias` needs the features last, and not {x.shape}")
        x = layer.pairing.operator(x, "+", variable(layer, "bias", [x.feature], "b"))
    return activate(layer, layer.get("activation", None), x)


def _combined(layer: Layer, kind: str, sources: list[Value]) -> Value:
    operator = layer.pairing.operator
    if not sources:
        raise Unsupported("it has no input")
    if kind == "average":
        return operator(_combined(layer, "add", sources), "/", number(len(sources)))
    if kind in ("maximum", "minimum"):
        return reduce(lambda a, b: layer.pairing.function(kind, a, b), sources)
    if kind == "squared_difference":
        return reduce(lambda a, b: operator(a, "-", b).apply("square"), sources)
    if kind not in OPERATORS:
        raise Unsupported(f"the `kind` `{kind}` has no counterpart")
    return reduce(lambda a, b: operator(a, OPERATORS[kind], b), sources)


def _spec_augment(layer: Layer, sources: list[Value]) -> Value | None:
    """Configs define SpecAugment in Python, which only its name gives away."""
    given = layer.site.definition.get("eval")
    called = _CONFIG_FUNCTION.search(given) if isinstance(given, str) else None
    name = called[1] if called else python_in(given)
    if not name or not _AUGMENTATION.search(name) or len(sources) != 1:
        return None
    x = feature_last(sources[0])
    layer.pass_over("eval", "eval_locals", because="the warning asks for a check")
    layer.warn(
        f"`{name}` is taken for SpecAugment. Its settings are in Python and cannot be "
        "read: check those of `spec_augment`, and whether it did more than mask"
    )
    return x.apply("spec_augment", axis=x.unless_sequence(x.time_axis))


@translates("compare")
def compare(layer: Layer) -> Value:
    kind, operands = layer.get("kind", "equal"), layer.sources()
    sign = {**OPERATORS, "<>": "!="}.get(kind, kind)
    if sign not in (*_COMPARISONS, "and", "or"):
        raise Unsupported(f"the `kind` `{kind}` has no counterpart")
    if (value := layer.number("value", None)) is not None:
        operands.append(number(value))
    if len(operands) < 2:
        raise Unsupported("it needs two sources, or one and a `value`")
    operator = layer.pairing.operator
    tests = [operator(a, sign, b) for a, b in zip(operands, operands[1:], strict=False)]
    return reduce(lambda a, b: operator(a, "and", b), tests)


def layer_or_number(layer: Layer, given: Any) -> Value:
    return layer.read(given) if isinstance(given, str) else tensor(given)


@translates("switch")
def switch(layer: Layer) -> Value:
    condition, sides = layer.get("condition"), ("true_from", "false_from")
    if isinstance(condition, bool):
        layer.pass_over(sides[condition], because="it is never chosen")
        return layer_or_number(layer, layer.get(sides[not condition]))
    a, b = (layer_or_number(layer, layer.get(side)) for side in sides)
    x = layer.pairing.function("where", layer.read(condition), a, b)
    return x.but(sparse=a.sparse or b.sparse)


@translates("train_flag")
def train_flag(layer: Layer) -> Value:
    return Value("training()", dtype="bool")


def _part_of(axis: Axis, pieces: int) -> Axis:
    if axis.static_size % pieces:
        raise Mismatch(f"{axis.size} features cannot be cut into {pieces} equal parts")
    if pieces == 1:
        return axis
    return Axis(f"{axis.factor} / {pieces}", axis.static_size // pieces)


@translates("gating")
def gating(layer: Layer) -> Value:
    sources = layer.sources()
    if len(sources) == 2 and sources[0].feature.size == sources[1].feature.size:
        layer.pass_over(*DROPOUT_OPTIONS, because="RETURNN takes the two as they are")
        x = layer.pairing.concat(sources)
    else:
        x = layer.input()
    first, gate = layer.get("activation", None), layer.get(
        "gate_activation",
        None if "gate_activation" in layer.options.given else "sigmoid",
    )
    half, axis = _part_of(x.feature, 2), x.unless_feature(x.feature)
    if first in (None, "identity") and gate in _GATES:
        y = x.apply("glu", gate=unless(gate, "sigmoid"), axis=axis)
        return y.swap(x.feature, half)
    x = layer.named("input", x)
    a, b = (
        x.apply("split", parts=2, index=index, axis=axis).swap(x.feature, half)
        for index in (0, 1)
    )
    return layer.pairing.operator(
        activate(layer, first, a), "*", activate(layer, gate, b)
    )


@translates("reduce_out")
def reduce_out(layer: Layer) -> Value:
    x, pieces, mode = layer.input(), layer.get("num_pieces"), layer.get("mode")
    out, axis = _part_of(x.feature, pieces), x.unless_feature(x.feature)
    if mode == "max":
        return x.apply("maxout", pieces=unless(pieces, 2), axis=axis).swap(
            x.feature, out
        )
    if mode not in ("sum", "avg", "mean"):
        raise Unsupported(f"the `mode` `{mode}` has no counterpart")
    piece = layer.new_axis(pieces, x.axes, "pieces")
    parts = x.apply("split_dims", axis=axis, dims=[-1, piece.name])
    out = Axis(f"{x.feature.factor} / {piece.name}", out.size)
    return reduced(
        mode.replace("avg", "mean"), parts.swap(x.feature, out, piece), [piece]
    )
