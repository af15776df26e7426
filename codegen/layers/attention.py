"""Multi-head attention. Inside a loop, causal self-attention keeps a history."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from codegen.diagnostics import Mistake
from codegen.dims import UNKNOWN, Dim, TensorType, as_dim
from codegen.dims.tensor_type import mismatch
from codegen.layers.attention_mask import MASK, check_mask_inputs
from codegen.layers.attention_positions import POSITION_OPTIONS, settle_positions
from codegen.layers.declaration import Option, layer
from codegen.layers.initializers import (
    GLOROT_UNIFORM,
    INITIALIZER,
    ZEROS,
    like_torch_attention,
)
from codegen.layers.kinds import (
    AXIS,
    BOOLEAN,
    NEW_DIM,
    NON_NEGATIVE,
    RATE,
    TENSOR,
    Keyword,
)
from codegen.layers.positions import axis_and_feature
from codegen.layers.rule import Rule
from codegen.layers.sequence import SEQUENCE_AXIS
from codegen.layers.traits import EVERYWHERE, PAST, AxisUse, Options, Reaches

_EPSILON = 1e-6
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
    "value_dim": Option(
        NEW_DIM, "The size of a head's values. Default: `head_dim`.", None
    ),
    "scale": Option(
        NON_NEGATIVE, "The factor on the scores. Default: `1 / sqrt(head_dim)`.", None
    ),
    "qk_norm": Option(
        Keyword("none", "rms_norm", "layer_norm"),
        "A norm on each head's queries and keys, before any rotation.",
        "none",
    ),
    "qk_norm_epsilon": Option(NON_NEGATIVE, "That norm's `epsilon`.", _EPSILON),
    "out_dim": Option(
        NEW_DIM, "The feature dim of the result. Default: that of the input.", None
    ),
    "dropout": Option(RATE, "The rate of dropout on the attention weights.", 0.0),
    "bias": Option(BOOLEAN, "Whether the projections have a `bias`.", True),
    "key_bias": Option(BOOLEAN, "Whether `key` has one. Default: as `bias`.", None),
    "output_bias": Option(
        BOOLEAN, "Whether `output` has one. Default: as `bias`.", None
    ),
    "output_projection": Option(
        BOOLEAN,
        "Whether there is an `output`. Without it, the result is the heads side by "
        "side, of size `heads * value_dim`.",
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
        "`key // 4 <= query // 4`, `abs(query - key) <= 8`. It may read tensors of "
        "whole numbers or bools, with a value for all, for each row or for each "
        "query: `key // chunk <= query // chunk`.",
        None,
    ),
    **POSITION_OPTIONS,
}


def _has_dropout(options: Mapping[str, Any]) -> bool:
    return bool(options["dropout"] or options.get("position_dropout"))


def _reach(options: Options) -> Reaches:
    return {options["axis"]: PAST if options["causal"] else EVERYWHERE}


@layer(
    "self_attention",
    _SELF_OPTIONS,
    has_weights=True,
    torch_initializers=like_torch_attention,
    draws=_has_dropout,
    broadcasts=("mask", "table"),
    axes=AxisUse(folds_others=True),
    reach=_reach,
)
def self_attention(rule: Rule) -> TensorType:
    """`output(softmax(scale * scores) @ value(x))`, for each head.

    `query`, `key`, `value` and `output` are each laid out as a `linear`, with the heads
    outermost. `qk_norm` adds `query_norm.scale` and `key_norm.scale` `[head_dim]`, and
    as `layer_norm` a `bias` for each. A query that sees no key passes zeros to `output`.
    The score of the query `q` at position `i` for the key `k` at `j` depends on `position`:

    - `none`: `q . k`.
    - `relative` (Dai et al. 2019): `(q + content_bias) . k + (q + position_bias) . r`,
      where `r` is the head's part of `e @ position.weight`, and `e` is the default
      `positional_encoding` of `i - j`. It has `position.weight [in, heads * head_dim]`,
      and the two biases `[heads, head_dim]`, which start at zero.
    - `clipped` (Shaw et al. 2018, on the keys only): `q . (k + r)`, where `r` is row
      `clip(j - i, -max_distance, max_distance) + max_distance` of
      `position.weight [2 * max_distance + 1, head_dim]`.
    - `learned`: as `relative`, but `r` is the head's part of that row of
      `position.weight [2 * max_distance + 1, heads * head_dim]`.
    - `rotary` (Su et al. 2021): `q . k`, after pair `n` of each is rotated by its
      position times `rotary_base ** (-2 * n / rotary_dim)`. The pair is the elements `n`
      and `n + rotary_dim / 2`, or if `interleaved`, `2 * n` and `2 * n + 1`.
    - `buckets` (T5, Raffel et al. 2020): `q . k`, and after `scale` the head's entry of
      `table` for the bucket of `j - i` is added. Without `causal`, the second half of the
      buckets is for later keys. Of a side's buckets, half hold one distance each, and
      the others grow on a logarithmic scale up to `max_bucket_distance`.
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
        settle_positions(rule, feature)
    check_mask_inputs(rule, rule.with_batch(x) if rule.stepwise else x, axis)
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
    torch_initializers=like_torch_attention,
    draws=_has_dropout,
    broadcasts=("memory",),
    axes=AxisUse(pairs=True),
)
def cross_attention(rule: Rule) -> TensorType:
    """`output(softmax(scale * query(x) . key(memory)) @ value(memory))`.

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
    value_dim = _value_dim(rule, head_dim)
    size, key_size = heads * head_dim, kv_heads * head_dim
    value_size, context_size = kv_heads * value_dim, heads * value_dim
    rule.make("qkv", size + key_size + value_size, chosen=True)
    out = _out_dim(rule, feature, context_size)
    if options["scale"] == head_dim.static_size**-0.5:
        options["scale"] = None
    for name in "key_bias", "output_bias":
        if options[name] == options["bias"]:
            options[name] = None
    if options["output_bias"] is not None and not options["output_projection"]:
        raise Mistake("`output_bias` needs `output_projection`", option="output_bias")
    maps = {
        "query": (feature, size),
        "key": (memory_feature, key_size),
        "value": (memory_feature, value_size),
        **({"output": (context_size, out)} if options["output_projection"] else {}),
    }
    for name, (source, target) in maps.items():
        rule.weight(f"{name}.weight", source, target)
        own = options.get(f"{name}_bias")
        if options["bias"] if own is None else own:
            rule.weight(f"{name}.bias", target)
    _head_norms(rule, head_dim)
    return out


def _value_dim(rule: Rule, head_dim: Dim) -> Dim:
    if rule.options["value_dim"] is not None:
        value_dim = _static(rule, "value_dim")
        if value_dim.size != head_dim.size:
            return value_dim
    rule.options["value_dim"] = None
    return head_dim


def _head_norms(rule: Rule, head_dim: Dim) -> None:
    kind = rule.options["qk_norm"]
    if kind == "none":
        if rule.options["qk_norm_epsilon"] != _EPSILON:
            message = "`qk_norm_epsilon` needs `qk_norm`"
            raise Mistake(message, option="qk_norm_epsilon")
        return
    for name in ("query_norm", "key_norm"):
        rule.weight(f"{name}.scale", head_dim)
        if kind == "layer_norm":
            rule.weight(f"{name}.bias", head_dim)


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
        per_head = "value_dim" if rule.options["value_dim"] else "head_dim"
        raise Mistake(
            f"without an output projection the result has the size {size.size}, "
            f"`heads * {per_head}`, but `out_dim` has the size {out.size}",
            hint=f"set `{per_head}`",
            option="out_dim",
        )
    return out
