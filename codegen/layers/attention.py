"""Multi-head attention. Inside a loop, causal self-attention keeps a history."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from codegen.diagnostics import Mistake
from codegen.dims import UNKNOWN, Dim, TensorType, as_dim
from codegen.dims.tensor_type import mismatch
from codegen.layers.attention_mask import MASK
from codegen.layers.declaration import Option, layer
from codegen.layers.initializers import GLOROT_UNIFORM, INITIALIZER, ZEROS
from codegen.layers.kinds import (
    AXIS,
    BOOLEAN,
    NEW_DIM,
    POSITIVE,
    RATE,
    TENSOR,
    Keyword,
)
from codegen.layers.positions import BASE, axis_and_feature
from codegen.layers.rule import Rule
from codegen.layers.sequence import SEQUENCE_AXIS
from codegen.layers.traits import EVERYWHERE, PAST, AxisUse, Options, Reaches

_SHARED_OPTIONS = {
    "heads": Option(NEW_DIM, "The number of heads."),
    "kv_heads": Option(
        NEW_DIM,
        "The number of key and value heads. Each serves `heads / kv_heads` adjacent "
        "query heads. Default: `heads`.",
        None,
    ),
    "head_dim": Option(
        NEW_DIM, "The size of a head. Default: the feature dim over `heads`.", None
    ),
    "out_dim": Option(
        NEW_DIM, "The feature dim of the result. Default: that of the input.", None
    ),
    "dropout": Option(RATE, "The rate of dropout on the attention weights.", 0.0),
    "bias": Option(BOOLEAN, "Whether the projections have a `bias`.", True),
    "key_bias": Option(BOOLEAN, "Whether `key` has one. Default: as `bias`.", None),
    "output_projection": Option(
        BOOLEAN,
        "Whether there is an `output`. Without it, the result is the heads side by "
        "side, of size `heads * head_dim`.",
        True,
    ),
    "weight_init": Option(
        INITIALIZER, "The first values of each `weight`.", GLOROT_UNIFORM
    ),
    "bias_init": Option(INITIALIZER, "The first values of each `bias`.", ZEROS),
}
_SELF_OPTIONS = {
    **_SHARED_OPTIONS,
    "axis": SEQUENCE_AXIS,
    "causal": Option(BOOLEAN, "Whether a query sees no later key.", False),
    "mask": Option(
        MASK,
        "Which keys a query sees, by their positions from 0: "
        "`key // 4 <= query // 4`, `abs(query - key) <= 8`.",
        None,
    ),
    "position": Option(
        Keyword("none", "relative", "clipped", "rotary"),
        "How positions enter the scores.",
        "none",
    ),
    "max_distance": Option(POSITIVE, "Where `position: clipped` clips.", 16),
    "rotary_base": Option(BASE, "The base of `position: rotary`.", 10000.0),
}
_POSITION_OF_OPTION = {"max_distance": "clipped", "rotary_base": "rotary"}


def _has_dropout(options: Mapping[str, Any]) -> bool:
    return bool(options["dropout"])


def _reach(options: Options) -> Reaches:
    return {options["axis"]: PAST if options["causal"] else EVERYWHERE}


@layer(
    "self_attention",
    _SELF_OPTIONS,
    has_weights=True,
    draws=_has_dropout,
    axes=AxisUse(folds_others=True),
    reach=_reach,
)
def self_attention(rule: Rule) -> TensorType:
    """`output(softmax(scores / sqrt(head_dim)) @ value(x))`, for each head.

    `query`, `key`, `value` and `output` are each laid out as a `linear`, with the heads
    outermost. A query that sees no key passes zeros to `output`. The score of the query
    `q` at position `i` for the key `k` at `j` depends on `position`:

    - `none`: `q . k`.
    - `relative` (Dai et al. 2019): `(q + content_bias) . k + (q + position_bias) . r`,
      where `r` is the head's part of `e @ position.weight`, and `e` is the default
      `positional_encoding` of `i - j`. It has `position.weight [in, heads * head_dim]`,
      and the two biases `[heads, head_dim]`, which start at zero.
    - `clipped` (Shaw et al. 2018, on the keys only): `q . (k + r)`, where `r` is row
      `clip(j - i, -max_distance, max_distance) + max_distance` of
      `position.weight [2 * max_distance + 1, head_dim]`.
    - `rotary` (Su et al. 2021): `q . k`, after elements `n` and `n + head_dim / 2` of
      each are rotated by its position times `rotary_base ** (-2 * n / head_dim)`.
    """
    x = rule.floats()
    axis, feature = axis_and_feature(rule, x)
    if rule.stepwise and not rule.options["causal"]:
        raise Mistake(
            f"this attention sees all of `{axis}`, but inside that loop the future "
            "steps do not exist yet",
            hint="set `causal: true`, or apply it outside the loop",
        )
    out = _projections(rule, feature, feature)
    if feature is not UNKNOWN:
        _positions(rule, feature)
    if not rule.stepwise:
        return x.replace(feature, out)
    rule.make("history", axis)
    return rule.with_batch(x.replace(feature, out))


@layer(
    "cross_attention",
    {
        "memory": Option(TENSOR, "The sequence that gives the keys and the values."),
        **_SHARED_OPTIONS,
        "axis": Option(AXIS, "The memory's axis. Default: its only dynamic dim.", None),
    },
    has_weights=True,
    draws=_has_dropout,
    broadcasts=("memory",),
    axes=AxisUse(pairs=True),
)
def cross_attention(rule: Rule) -> TensorType:
    """`output(softmax(query(x) . key(memory) / sqrt(head_dim)) @ value(memory))`.

    The weights are laid out as in `self_attention`. Each position of `x` is a query of
    its own, so `x` needs no sequence axis. Any dim of `memory` besides `axis` and its
    feature dim must be one of `x` too. An empty memory passes zeros to `output`.
    """
    slot = rule.slots["memory"]
    x, memory = rule.floats(), rule.floats(slot)
    feature = rule.feature(x)
    axis, memory_feature = axis_and_feature(rule, memory, has_step_form=False)
    rule.hashed["axis"] = memory.dims.index(axis)
    if x.batch is None and memory.batch is not None:
        x = x.with_dims((memory.batch, *x.dims))
    shared = [dim for dim in memory.dims if dim not in (axis, memory_feature)]
    partners = rule.pair(slot, shared, [dim for dim in x.dims if dim != feature])
    if x.batch != memory.batch and memory.batch is not None:
        raise mismatch(x, memory)
    for dim in shared:
        if dim not in partners:
            raise Mistake(
                f"the memory {memory} has the dim `{dim}`, which the query {x} lacks",
                hint="`merge_dims` joins it with another; `expand` gives it to the query",
                option="memory",
            )
    return x.replace(feature, _projections(rule, feature, memory_feature))


def _projections(rule: Rule, feature: Dim, memory_feature: Dim) -> Dim:
    """Settles the shared options, declares their weights, and gives the result's dim."""
    options = rule.options
    if feature is UNKNOWN:
        return UNKNOWN if options["out_dim"] is None else rule.new_dim("out_dim", "out")
    heads, kv_heads, head_dim = _heads(rule, feature)
    size, kv_size = heads * head_dim, kv_heads * head_dim
    rule.make("qkv", size + kv_size * 2, chosen=True)
    out = _out_dim(rule, feature, size)
    if options["key_bias"] == options["bias"]:
        options["key_bias"] = None
    maps = {
        "query": (feature, size),
        "key": (memory_feature, kv_size),
        "value": (memory_feature, kv_size),
        **({"output": (size, out)} if options["output_projection"] else {}),
    }
    for name, (source, target) in maps.items():
        rule.weight(f"{name}.weight", source, target)
        is_exception = name == "key" and options["key_bias"] is not None
        if options["key_bias" if is_exception else "bias"]:
            rule.weight(f"{name}.bias", target)
    return out


def _heads(rule: Rule, feature: Dim) -> tuple[Dim, Dim, Dim]:
    """The number of query heads, that of key and value heads, and their size."""
    heads = _static(rule, "heads")
    kv_heads = heads if rule.options["kv_heads"] is None else _static(rule, "kv_heads")
    if heads.static_size % kv_heads.static_size:
        message = f"`kv_heads` ({kv_heads.size}) does not divide `heads` ({heads.size})"
        raise Mistake(message, option="kv_heads")
    if rule.options["head_dim"] is not None:
        head_dim = _static(rule, "head_dim")
    elif feature.static_size % heads.static_size:
        raise Mistake(
            f"{heads.size} heads do not divide the feature dim `{feature.describe()}`",
            hint="set `head_dim`",
            option="heads",
        )
    else:
        head_dim = feature // heads
    rule.options["head_dim"] = head_dim
    if kv_heads.size == heads.size:
        rule.options["kv_heads"] = None
    return heads, kv_heads, head_dim


def _static(rule: Rule, option: str) -> Dim:
    dim = as_dim(rule.options[option])
    if dim.size is None or dim.size < 1:
        message = f"`{option}` must be a static dim or a size, and `{dim}` is not"
        raise Mistake(message, option=option)
    return dim


def _out_dim(rule: Rule, feature: Dim, size: Dim) -> Dim:
    is_free = rule.options["output_projection"]
    if rule.options["out_dim"] is None:
        if is_free or size.size == feature.size:
            rule.options["out_dim"] = feature
            return feature
        rule.options["out_dim"] = size.size
    out = rule.new_dim("out_dim", "out")
    if not is_free and out.size != size.size:
        raise Mistake(
            f"without an output projection the result has the size {size.size}, "
            f"`heads * head_dim`, but `out_dim` has the size {out.size}",
            hint="set `head_dim`",
            option="out_dim",
        )
    return out


def _positions(rule: Rule, feature: Dim) -> None:
    options, position = rule.options, rule.options["position"]
    for option, owner in _POSITION_OF_OPTION.items():
        if position != owner and options[option] != _SELF_OPTIONS[option].default:
            raise Mistake(f"`{option}` needs `position: {owner}`", option=option)
    heads, head_dim = as_dim(options["heads"]), options["head_dim"]
    if position == "relative":
        rule.weight("position.weight", feature, heads * head_dim)
        rule.weight("content_bias", heads, head_dim)
        rule.weight("position_bias", heads, head_dim)
    elif position == "clipped":
        distances = as_dim(2 * options["max_distance"] + 1)
        rule.weight("position.weight", distances, head_dim)
    elif position == "rotary" and head_dim.size % 2:
        raise Mistake(
            f"`rotary` turns pairs of elements, but a head has {head_dim.size}",
            hint="choose an even `head_dim`",
            option="position",
        )
