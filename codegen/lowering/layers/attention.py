"""Multi-head attention."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial

from codegen.diagnostics import Mistake
from codegen.dims import Dim
from codegen.dims.dim import static_dim
from codegen.layers.attention_mask import CAUSAL, DIVISIONS, Term, full_mask, slots_in
from codegen.lowering.arithmetic import applied
from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.references import Member, Setting
from codegen.lowering.sequences import along
from codegen.lowering.steps import may_grow, once, own_state, start_state
from codegen.lowering.streams import is_streamed, own_stream
from codegen.lowering.values import Value
from codegen.planning.streaming.masks import sight_of
from codegen.pycode.build import NONE, call, method, tree
from codegen.pycode.tree import Atom, Expression, Lambda, Name

_BLOCKS = {
    "none": "SelfAttention",
    "relative": "RelativeSelfAttention",
    "clipped": "ClippedSelfAttention",
    "learned": "LearnedSelfAttention",
    "rotary": "RotarySelfAttention",
    "buckets": "SelfAttention",
}
_OF_BOTH = """axis heads kv_heads head_dim value_dim scale qk_norm qk_norm_epsilon
    out_dim dropout bias key_bias output_bias output_projection weight_init bias_init"""
_OF_POSITIONS = "max_distance position_biases position_dropout rotary_base rotary_dim rotary_factors"
# They stand for axes of size 1 in the tensors of a mask.
_KEYS = static_dim("keys", 1)
_QUERY = static_dim("query", 1)


@lowers(
    "self_attention",
    options=f"""{_OF_BOTH} {_OF_POSITIONS} causal mask position rotary_layout
        table max_bucket_distance""",
)
def self_attention(op: Op) -> Code:
    options = op.changed(*_OF_POSITIONS.split())
    if op.options["rotary_layout"] == "interleaved":
        options["interleaved"] = tree(True)
    block = _block(op, _BLOCKS[op.options["position"]], **options)
    if op.node.facts.stepwise:
        return _step(op, block)
    x, axis, mask = op.x, op.options["axis"], full_mask(op.options)
    outer = x.without(axis, x.dims[-1])
    function = _mask_function(op, mask, partial(_for_sequences, op, outer, axis))
    bias = _score_bias(op)
    if is_streamed(op):
        history, ahead = op.options["history"], op.options["ahead"]
        return call(
            "attend_in_stream",
            *(block, own_stream(op), x, op.lens(axis), function),
            history=None if history is None else Setting(history, "history"),
            ahead=Setting(ahead, "ahead") if ahead else None,
            score_bias=bias,
        )

    reach = _reach(mask)
    has_table = op.options["position"] in ("clipped", "learned")
    # All pieces would have to share what these read or draw.
    is_tied = bias or any(slots_in(mask)) or op.options["position_dropout"]
    in_pieces = (reach or has_table) and axis.is_dynamic and not is_tied

    def attend(rows: Expression, lens: Expression) -> Expression:
        if in_pieces:
            arguments = block, rows, lens, *_training(op)
            return call("attend_in_pieces", *arguments, mask=function, reach=reach)
        return call(block, rows, lens, *_training(op), mask=function, score_bias=bias)

    return along(op, x, (axis, x.dims[-1]), attend, (axis, op.dims[-1]))


def _reach(mask: Term | None) -> Setting | None:
    """How far back and ahead a mask shows keys, if that has a bound."""
    if mask is None or mask == CAUSAL or any(slots_in(mask)):
        return None
    try:
        last, first = sight_of(mask)
    except Mistake:  # it is too intricate
        return None
    if last is None or first is None:
        return None
    return Setting((first.furthest_back(), last.furthest_ahead()), "reach")


def _step(op: Op, block: Member) -> Code:
    x, mask = op.broadcast(op.x, (*op.dims[:-1], op.x.dims[-1])), op.options["mask"]
    grows = may_grow(op, in_branches=True)
    size = None if grows else op.frame.loop.max_steps
    remember = partial(call, "remember_prompt", block)
    start_state(op, block, x.dims[:-1], resume=remember, size=size)
    dims = (*x.dims[:-1], _QUERY, _KEYS)
    return method(
        block,
        "step",
        x,
        own_state(op),
        *_training(op),
        mask=_mask_function(op, mask, lambda value: value.aligned(dims)),
        score_bias=_score_bias(op),
        grow=grows or None,
    )


def _score_bias(op: Op) -> Expression | None:
    table = op.tensor("table")
    if table is None:
        return None
    options = op.changed("max_bucket_distance", "causal")
    return call("functools.partial", Name("bucket_bias"), table, **options)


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
    if op.node.is_random:
        options["dropout"] = call("Dropout", op.stream(), op.option("dropout"))
    if (kind := op.options["qk_norm"]) != "none":
        norm = Name("LayerNorm" if kind == "layer_norm" else "RmsNorm")
        options["make_norm"] = call(
            "functools.partial",
            norm,
            epsilon=op.option("qk_norm_epsilon"),
            bias=None if kind == "layer_norm" else False,
        )
    return op.block(
        name,
        op.init,
        op.size(op.x.dims[-1]),
        op.option("out_dim") if op.options["output_projection"] else NONE,
        heads=op.option("heads"),
        head_dim=op.option("head_dim"),
        **op.changed(
            "kv_heads", "value_dim", "scale", "bias", "key_bias", "output_bias"
        ),
        **options,
        **op.changed("weight_init", "bias_init"),
    )


def _training(op: Op) -> list[Expression]:
    return [op.training] if op.node.is_random else []


def _mask_function(
    op: Op, mask: Term | None, align: Callable[[Value], Value]
) -> Expression | None:
    """`align` makes a tensor fit the positions, which are [..., query, key]."""
    if mask is None:
        return None
    if mask == CAUSAL:
        return Name("causal_mask")
    tensors: dict[str, Expression] = {}
    for slot, reader in slots_in(mask):
        source, value = op.node.tensor(slot), op.tensor(slot)
        assert source and value
        if reader in DIVISIONS:
            value = op.guarded(value)
        # Under a name of its own, which no parameter of the lambda can hide.
        name = f"mask_{source.layer[-1] if source.is_result else 'value'}"
        tensors[slot] = op.define((*op.path, name), align(value), shown=False).code
    return Lambda([_term(mask, tensors)], "query, key")


def _for_sequences(op: Op, outer: tuple[Dim, ...], axis: Dim, value: Value) -> Value:
    """The block sees all `outer` axes as one."""
    if not outer[1:] or not set(outer) & set(value.dims):
        return value.aligned((*outer[:1], axis, _KEYS))
    wide = op.broadcast(value, (*outer, axis)).aligned((*outer, axis, _KEYS))
    return wide.then(call("merge_axes", wide, axis=0, count=len(outer)))


def _term(term: Term, tensors: Mapping[str, Expression]) -> Expression:
    if isinstance(term, str):
        return tensors.get(term) or Atom(term)  # else a parameter of the lambda
    if isinstance(term, tuple):
        name, *operands = term
        if name in ("equal", "not_equal") and not any(type(x) is int for x in operands):
            name += "_tensors"
        return applied(name, *(_term(operand, tensors) for operand in operands))
    return Setting(term, "mask_value")
