"""Layers that map the features at each position alone."""

from __future__ import annotations

from codegen.targets.python.code import WeightsPath, call, items
from codegen.targets.tensorflow.op import Op, lowers


def _tie(op: Op) -> list[str]:
    """The initialiser of the layer whose `weight` this one uses, if there is one."""
    owner = op.node.tied
    return (
        [op.code.mark(WeightsPath(owner.weights_path, owner.frozen))] if owner else []
    )


@lowers("linear")
def linear(op: Op) -> str:
    sizes = op.size(op.x.dims[-1]), op.option("out_dim")
    options = op.changed("bias", "weight_init", "bias_init")
    plain = "ScalarLinear" if op.x.dims[-1].size == 1 else "Linear"
    name = "TiedLinear" if op.node.tied else plain
    return call(op.block(name, op.init, *_tie(op), *sizes, **options), op.x)


@lowers("embedding")
def embedding(op: Op) -> str:
    sizes = op.size(op.node.facts.weights[0].dims[0]), op.option("out_dim")
    name, init = (
        ("TiedEmbedding", *_tie(op)) if op.node.tied else ("Embedding", op.init)
    )
    return call(op.block(name, init, *sizes, **op.changed("weight_init")), op.x)


@lowers("dropout")
def dropout(op: Op) -> str:
    shared = op.options.get("shared_axes")
    shape = (
        items(1 if dim in shared else op.size(dim) for dim in op.dims)
        if shared
        else None
    )
    block = op.block("Dropout", op.stream(), op.option("rate"))
    return call(block, op.x, op.training, shape=shape)
