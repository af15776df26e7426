"""Multi-head attention."""

from __future__ import annotations

from codegen.layers.attention_mask import Term
from codegen.lowering.arithmetic import applied
from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.references import Member, Setting
from codegen.lowering.sequences import along
from codegen.lowering.steps import may_grow, once, own_state, start_state
from codegen.lowering.values import Value
from codegen.pycode.build import NONE, call, method
from codegen.pycode.tree import Atom, Expression, Lambda, Name

_CAUSAL = ("less_equal", "key", "query")
_BLOCKS = {
    "none": "SelfAttention",
    "relative": "RelativeSelfAttention",
    "clipped": "ClippedSelfAttention",
    "rotary": "RotarySelfAttention",
}
_OF_BOTH = """axis heads kv_heads head_dim out_dim dropout bias key_bias
    output_projection weight_init bias_init"""


@lowers(
    "self_attention",
    options=f"{_OF_BOTH} causal mask position max_distance rotary_base",
)
def self_attention(op: Op) -> Code:
    options = op.changed("max_distance", "rotary_base")
    block = _block(op, _BLOCKS[op.options["position"]], **options)
    if op.node.facts.stepwise:
        return _step(op, block)
    x, axis, mask = op.x, op.options["axis"], op.options["mask"]
    if op.options["causal"]:
        mask = _CAUSAL if mask is None else ("logical_and", _CAUSAL, mask)
    function = None if mask is None else _mask_function(mask)

    def attend(rows: Expression, lens: Expression) -> Expression:
        return call(block, rows, lens, *_training(op), mask=function)

    return along(op, x, (axis, x.dims[-1]), attend, (axis, op.dims[-1]))


def _step(op: Op, block: Member) -> Code:
    x, mask = op.broadcast(op.x, (*op.dims[:-1], op.x.dims[-1])), op.options["mask"]
    grows = may_grow(op)
    start_state(op, block, x.dims[:-1], size=None if grows else op.frame.loop.max_steps)
    return method(
        block,
        "step",
        x,
        own_state(op),
        *_training(op),
        mask=None if mask is None else _mask_function(mask),
        grow=grows or None,
    )


@lowers("cross_attention", options=f"{_OF_BOTH} memory")
def cross_attention(op: Op) -> Code:
    *outer, feature = op.node.facts.inputs[op.node.slots["memory"]].layout
    axis = op.options["axis"]
    shared = [dim for dim in outer if dim != axis]
    differs = feature.size != op.x.dims[-1].size
    block = _block(
        op, "CrossAttention", memory_dim=op.size(feature) if differs else None
    )

    def project(memory: Value) -> Value:
        memory = memory.transposed((*shared, axis, feature))
        return memory.then(method(block, "project", memory))

    dims = (*shared, *(dim for dim in op.dims[:-1] if dim not in shared))
    x = op.broadcast(op.x, (*dims, op.x.dims[-1]))
    lens = op.lens_or_size(axis)
    memory = once(op, "memory", project, Name("KeysAndValues"))
    code = call(block, x, memory, lens, *_training(op))
    return Value(code, (*dims, op.dims[-1]))


def _block(op: Op, name: str, **options: Expression | None) -> Member:
    if op.options["dropout"]:
        options["dropout"] = call("Dropout", op.stream(), op.option("dropout"))
    return op.block(
        name,
        op.init,
        op.size(op.x.dims[-1]),
        op.option("out_dim") if op.options["output_projection"] else NONE,
        heads=op.option("heads"),
        head_dim=op.option("head_dim"),
        **op.changed("kv_heads", "bias", "key_bias"),
        **options,
        **op.changed("weight_init", "bias_init"),
    )


def _training(op: Op) -> list[Expression]:
    return [op.training] if op.options["dropout"] else []


def _mask_function(mask: Term) -> Expression:
    return (
        Name("causal_mask") if mask == _CAUSAL else Lambda([_term(mask)], "query, key")
    )


def _term(term: Term) -> Expression:
    if isinstance(term, str):
        return Atom(term)  # a parameter of the lambda
    if isinstance(term, tuple):
        return applied(term[0], *map(_term, term[1:]))
    return Setting(term, "mask_value")
