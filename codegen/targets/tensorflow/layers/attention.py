"""Multi-head attention."""

from __future__ import annotations

from codegen.layers.attention_mask import Term
from codegen.layers.elementwise import OPERATORS
from codegen.targets.python.code import call
from codegen.targets.tensorflow.frames import PRECEDENCE
from codegen.targets.tensorflow.op import Op, lowers
from codegen.targets.tensorflow.values import Value

_CAUSAL = ("less_equal", "key", "query")
_COMPARISON, _UNARY = 2, 8
_SYMBOLS = {layer.name: symbol for (symbol, _), layer in OPERATORS.items()}
_LOGIC = {"and": ("&", 5), "or": ("|", 3)}


@lowers("self_attention")
def self_attention(op: Op) -> Value | str:
    position = op.options["position"]
    name = (
        "MultiHeadAttention"
        if position == "none"
        else f"{position.title()}SelfAttention"
    )
    options = op.changed("max_distance", "rotary_base")
    block = _block(op, name, **options)
    if op.node.facts.stepwise:
        return _step(op, block)
    x, axis, mask = op.x, op.options["axis"], op.options["mask"]
    if op.options["causal"]:
        mask = _CAUSAL if mask is None else ("logical_and", _CAUSAL, mask)
    method = block if mask is None else f"{block}.masked"
    masks = [] if mask is None else [_mask_function(op, mask)]
    return op.along(
        x,
        (axis, x.dims[-1]),
        lambda rows, lens: call(method, rows, lens, *masks, *_training(op)),
        (axis, op.dims[-1]),
    )


def _step(op: Op, block: str) -> str:
    x, mask = op.broadcast(op.x, (*op.dims[:-1], op.x.dims[-1])), op.options["mask"]
    op.start(block, x.dims[:-1], size=None if op.may_grow else op.max_steps)
    return call(
        f"{block}.step",
        x,
        op.state,
        *_training(op),
        mask=None if mask is None else _mask_function(op, mask),
        grow=op.may_grow or None,
    )


@lowers("cross_attention")
def cross_attention(op: Op) -> Value:
    *outer, feature = op.node.facts.inputs[op.node.slots["memory"]].layout
    axis = op.options["axis"]
    shared = [dim for dim in outer if dim != axis]
    differs = feature.size != op.x.dims[-1].size
    block = _block(
        op, "CrossAttention", memory_dim=op.size(feature) if differs else None
    )

    def projected(role: str) -> Value:
        def project(_: object, memory: Value) -> Value:
            memory = memory.transposed((*shared, axis, feature))
            return memory.then(call(f"{block}.{role}_of", memory))

        return op.once("memory", role, project)

    dims = (*shared, *(dim for dim in op.dims[:-1] if dim not in shared))
    x = op.broadcast(op.x, (*dims, op.x.dims[-1]))
    lens = op.lens(axis) if axis.is_dynamic else op.size(axis)
    keys, values = projected("keys"), projected("values")
    text = call(f"{block}.attend_to", x, keys, values, lens, *_training(op))
    return Value(text, (*dims, op.dims[-1]))


def _block(op: Op, name: str, **options: str | None) -> str:
    qkv = next(dim for dim, _ in op.node.facts.made if dim.path.endswith(".qkv"))
    if op.options["dropout"]:
        options["dropout"] = call("Dropout", op.stream(), op.option("dropout"))
    return op.block(
        name,
        op.init,
        op.size(op.x.dims[-1]),
        op.size(qkv),
        op.option("out_dim") if op.options["output_projection"] else "None",
        **op.changed("heads", "kv_heads", "bias", "key_bias"),
        **options,
        **op.changed("weight_init", "bias_init"),
    )


def _training(op: Op) -> list[str]:
    return [op.training] if op.options["dropout"] else []


def _mask_function(op: Op, mask: Term) -> str:
    return "causal_mask" if mask == _CAUSAL else f"lambda query, key: {_term(op, mask)}"


def _term(op: Op, term: Term) -> Value:
    if isinstance(term, str):
        return Value(term, ())
    if not isinstance(term, tuple):
        return Value(op.setting(term, "mask_value"), ())
    name, operands = term[0], [_term(op, operand) for operand in term[1:]]
    if name not in _SYMBOLS:
        return Value(call(f"tf.{name}", *operands), ())
    symbol = _SYMBOLS[name]
    if len(operands) == 1:
        text = symbol.replace("not", "~") + operands[0].operand(_UNARY + 1)
        return Value(text, (), precedence=_UNARY)
    symbol, level = _LOGIC.get(symbol, (symbol, PRECEDENCE.get(symbol, _COMPARISON)))
    text = f"{operands[0].operand(level)} {symbol} {operands[1].operand(level + 1)}"
    return Value(text, (), precedence=level)
