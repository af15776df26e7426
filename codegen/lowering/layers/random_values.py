"""Random values in training, and the dropping of whole instances."""

from __future__ import annotations

from codegen.lowering.op import Code, Op, lowers
from codegen.pycode.build import call


@lowers("random_normal", options="shape like mean stddev")
def random_normal(op: Op) -> Code:
    block = op.block("RandomNormal", op.stream(), **op.changed("mean", "stddev"))
    return call(block, op.shape(op.dims), op.training)


@lowers("random_uniform", options="shape like min max")
def random_uniform(op: Op) -> Code:
    block = op.block("RandomUniform", op.stream(), **op.changed("min", "max"))
    return call(block, op.shape(op.dims), op.training)


@lowers("layer_drop_coin", options="rate")
def coin(op: Op) -> Code:
    return call(op.block("Coin", op.stream(), op.option("rate")), op.training)


@lowers("layer_drop")
def layer_drop(op: Op) -> Code:
    result, x = (value.aligned(op.dims) for value in op.inputs)
    return call("where", op.tensor("dropped"), x, result)
