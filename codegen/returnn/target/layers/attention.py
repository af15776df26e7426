"""Attention and positions."""

from __future__ import annotations

from typing import Any

from codegen.dims import TensorType
from codegen.layers.attention_mask import Term
from codegen.pycode.tree import Atom
from codegen.returnn.target.formulas import (
    Formula,
    Source,
    apply,
    as_formula,
    infix,
    negated,
)
from codegen.returnn.target.layers.elementwise import CALLS, INFIX
from codegen.returnn.target.net import SINGLE_STEP, Call, size_of
from codegen.returnn.target.op import Op, Value
from codegen.returnn.target.support import lowers, refusal
from codegen.returnn.target.variables import bias_init, weight_init

_SHARED = (
    "heads kv_heads head_dim out_dim dropout bias key_bias output_projection "
    "weight_init bias_init axis"
)
_NAMES = {
    f"{name}.{ours}": f"{name}/{theirs}"
    for name in ("query", "key", "value", "output", "position")
    for ours, theirs in (("weight", "W"), ("bias", "b"))
} | {name: f"{name}/b" for name in ("content_bias", "position_bias")}


def _keywords(op: Op) -> dict[str, Any]:
    options = op.options
    has_bias = options["bias"] or options["key_bias"]
    return {
        "axis": options["axis"],
        "heads": size_of(options["heads"]),
        "kv_heads": options["kv_heads"] and size_of(options["kv_heads"]),
        "head_size": size_of(options["head_dim"]),
        "out_dim": options["out_dim"],
        "in_dim": op.in_dim(),
        "dropout": options["dropout"] or None,
        "bias": None if options["bias"] else False,
        "key_bias": options["key_bias"],
        "output_projection": None if options["output_projection"] else False,
        "weight_init": weight_init(options["weight_init"]),
        "bias_init": bias_init(options["bias_init"]) if has_bias else None,
    }


@lowers("cross_attention", options=f"{_SHARED} memory")
def cross_attention(op: Op) -> Value:
    source = op.each_step() if op.options["dropout"] else op.input()
    memory, x = op.tensor("memory"), op.types[1]
    free = [dim for dim in x.static_dims if dim != op.options["axis"]]
    keywords = _keywords(op) | {"memory_dim": free[-1] if op.in_dim(1) else None}
    along = (*op.type.dims, *([op.node.loop.dim] if op.node.loop else []))
    keywords["shares_axis"] = op.options["axis"] in along or None
    layer = op.block(
        "attention", "attention_layer", source, op.path, memory=memory, **keywords
    )
    return op.holds(layer, _NAMES)


@lowers(
    "self_attention",
    options=f"{_SHARED} causal mask position max_distance rotary_base",
    limits="No `position: learned` or `buckets`, and no `mask` that reads a tensor.",
)
def self_attention(op: Op) -> Value:
    options, keywords = op.options, _keywords(op)
    mask, kind = options["mask"], options["position"]
    if kind == "learned":
        raise refusal("`position: learned`", option="position")
    if op.node.slots:
        raise refusal("`mask` that reads a tensor", option="mask")
    if op.stepwise:
        keywords["axis"] = SINGLE_STEP
        keywords["step"] = op.step() if mask or kind != "none" else None
    elif options["causal"]:
        causal = ("less_equal", "key", "query")
        mask = causal if mask is None else ("logical_and", causal, mask)
    if mask is not None:
        keywords["mask"] = _condition(mask).text
    if kind != "none":
        argument = {
            "relative": size_of(op.feature()),
            "clipped": options["max_distance"],
            "rotary": options["rotary_base"],
        }[kind]
        keywords["positions"] = Call(f"{kind}_positions", (argument,))
    source = op.sequence() if op.stepwise else op.input()
    layer = op.block("attention", "attention_layer", source, op.path, **keywords)
    return op.holds(layer, _NAMES)


def _condition(term: Term) -> Formula:
    if isinstance(term, str):
        return Formula(Atom(term))
    if not isinstance(term, tuple):
        return as_formula(term)
    name, *operands = term[0], *map(_condition, term[1:])
    if name in INFIX:
        return infix(operands[0], INFIX[name], operands[1])
    return negated(*operands) if name == "negative" else CALLS[name](*operands)


def _position(op: Op, source: Source) -> Formula:
    position = op.step() if op.stepwise else op.positions(op.options["axis"], source)
    offset = op.options["offset"]
    return infix(position, "+", offset) if offset else as_formula(position)


@lowers("positional_encoding", options="axis layout base offset")
def positional_encoding(op: Op) -> Value:
    options = op.options
    return op.block(
        "encoding",
        "positional_encoding_layer",
        op.sequence() if op.stepwise else op.input(),
        op.feature(),
        axis=None if op.stepwise else options["axis"],
        step=op.step() if op.stepwise else None,
        interleaved=None if options["layout"] == "interleaved" else False,
        base=None if options["base"] == 10000 else options["base"],
        offset=options["offset"] or None,
    )


@lowers("positional_embedding", options="max_length axis offset weight_init")
def positional_embedding(op: Op) -> Value:
    source = op.sequence() if op.stepwise else op.input()
    size = op.options["max_length"]
    row = CALLS["minimum"](_position(op, source), size - 1)
    rows = op.evaluate("row", row, "int32")
    rows.options["out_type"] = {"sparse_dim": Call("FeatureDim", ("positions", size))}
    init = weight_init(op.options["weight_init"])
    layer = op.layer(
        "table",
        "linear",
        rows,
        out_dim=op.feature(),
        with_bias=False,
        forward_weights_init=init,
    )
    layer.type = TensorType(
        (op.feature(),) if op.stepwise else (op.options["axis"], op.feature())
    )
    op.holds(layer, {"weight": "W"})
    return op.result(infix(apply("tf.zeros_like", source), "+", layer))
