"""Layers that map the features at each position alone."""

from __future__ import annotations

from codegen.ir.nodes import Node
from codegen.lowering.op import Code, Op, lowers
from codegen.lowering.references import WeightsPath
from codegen.pycode.build import call, method


def _init_of(owner: Node) -> WeightsPath:
    """The initialiser of the layer whose `weight` another one uses."""
    return WeightsPath(owner.weights_path, owner.frozen)


@lowers("linear", options="out_dim bias weight_init bias_init")
def linear(op: Op, name: str = "Linear") -> Code:
    sizes = op.size(op.x.dims[-1]), op.option("out_dim")
    options = op.changed("bias", "weight_init", "bias_init")
    if owner := op.node.tied:
        block = op.block("TiedLinear", op.init, _init_of(owner), *sizes, **options)
    else:
        block = op.block(name, op.init, *sizes, **options)
    return call(block, op.x)


@lowers("embedding", options="out_dim weight_init")
def embedding(op: Op) -> Code:
    sizes = op.size(op.node.facts.weights[0].dims[0]), op.option("out_dim")
    options = op.changed("weight_init")
    if owner := op.node.tied:
        block = op.block("TiedEmbedding", _init_of(owner), *sizes, **options)
    else:
        block = op.block("Embedding", op.init, *sizes, **options)
    return call(block, op.x)


@lowers("prelu", options="axis weight_init")
def prelu(op: Op) -> Code:
    axis = op.options["axis"]
    x = op.x.with_last(axis)
    block = op.block("PRelu", op.init, op.size(axis), op.option("weight_init"))
    return x.then(call(block, x))


@lowers("dropout", options="rate axes per_row")
def dropout(op: Op) -> Code:
    block = op.block("Dropout", op.stream(), op.option("rate"))
    if frames := op.tensor("real_frames"):
        return method(frames, "drop", block, op.x, op.training)
    return call(block, op.x, op.training, shape=mask_shape(op))


def mask_shape(op: Op) -> list[object] | None:
    """That of a dropout's mask, if some axes share it."""
    shared = list(op.options.get("shared_axes", ()))
    if not op.options["per_row"]:
        shared += (dim for dim in op.dims if dim.kind == "batch")
    return [1 if dim in shared else op.size(dim) for dim in op.dims] if shared else None
