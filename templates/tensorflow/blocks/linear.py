"""Affine maps and lookup tables."""

from __future__ import annotations

import tensorflow as tf

from codegen.templates.tensorflow.blocks.initializers import (
    WeightInit,
    glorot_uniform_init,
    zeros_init,
)
from codegen.templates.tensorflow.blocks.padding import tensor_shape
from codegen.templates.tensorflow.blocks.parameters import Initializer
from codegen.templates.tensorflow.blocks.products import product


class Linear(tf.Module):
    """x [..., in] -> x @ weight + bias [..., out]"""

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int,
        *,
        bias: bool = True,
        weight_init: WeightInit = glorot_uniform_init,
        bias_init: WeightInit = zeros_init,
    ) -> None:
        super().__init__()
        self.weight = init.weight("weight", [in_dim, out_dim], weight_init)
        self.bias = init.weight("bias", [out_dim], bias_init) if bias else None

    def __call__(self, x: tf.Tensor) -> tf.Tensor:
        *outer, in_dim = tensor_shape(x)
        y = product(tf.reshape(x, [-1, in_dim]), self.weight)  # fastest in 2-D
        if self.bias is not None:
            y = tf.nn.bias_add(y, self.bias)
        return tf.reshape(y, [*outer, y.shape[-1]])


class ScalarLinear(Linear):
    """x [..., 1] -> x * weight + bias [..., out], far faster than as a matrix product"""

    def __call__(self, x: tf.Tensor) -> tf.Tensor:
        y = x * self.weight[0]
        if self.bias is None:
            return y
        return tf.nn.bias_add(y, self.bias) if y.shape.rank > 1 else y + self.bias


def row_product(x: tf.Tensor, weight: tf.Tensor) -> tf.Tensor:
    """x [..., in] @ weight [in, out], for the few rows of one step."""

    @tf.custom_gradient
    def multiply(rows: tf.Tensor, weight: tf.Tensor) -> tuple:
        def gradient(d_y: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            # TensorFlow's own transposes the weight, which takes three times as long.
            d_rows = tf.transpose(tf.matmul(weight, d_y, transpose_b=True))
            d_weight = tf.matmul(rows, d_y, transpose_a=True)
            return d_rows, d_weight

        return rows @ weight, gradient

    *outer, in_dim = tensor_shape(x)
    y = multiply(tf.reshape(x, [-1, in_dim]), tf.convert_to_tensor(weight))
    return tf.reshape(y, [*outer, y.shape[-1]])


class Embedding(tf.Module):
    """indices [...] -> their rows of weight [..., out]"""

    def __init__(
        self,
        init: Initializer,
        vocab_dim: int,
        out_dim: int,
        *,
        weight_init: WeightInit = glorot_uniform_init,
    ) -> None:
        super().__init__()
        self.weight = init.weight("weight", [vocab_dim, out_dim], weight_init)

    def __call__(self, indices: tf.Tensor) -> tf.Tensor:
        return tf.gather(self.weight, indices)


class TiedLinear(tf.Module):
    """x [..., in] -> x @ transpose(weight) + bias, with the weight of an embedding"""

    def __init__(
        self,
        init: Initializer,
        embedding_init: Initializer,
        in_dim: int,
        out_dim: int,
        *,
        bias: bool = True,
        weight_init: WeightInit = glorot_uniform_init,
        bias_init: WeightInit = zeros_init,
    ) -> None:
        super().__init__()
        self.weight = embedding_init.weight("weight", [out_dim, in_dim], weight_init)
        self.bias = init.weight("bias", [out_dim], bias_init) if bias else None

    def __call__(self, x: tf.Tensor) -> tf.Tensor:
        *outer, in_dim = tensor_shape(x)
        y = product(tf.reshape(x, [-1, in_dim]), self.weight, transpose_b=True)
        if self.bias is not None:
            y = tf.nn.bias_add(y, self.bias)
        return tf.reshape(y, [*outer, y.shape[-1]])


class TiedEmbedding(tf.Module):
    """indices [...] -> their columns of a linear layer's weight [..., out]"""

    def __init__(
        self,
        linear_init: Initializer,
        vocab_dim: int,
        out_dim: int,
        *,
        weight_init: WeightInit = glorot_uniform_init,
    ) -> None:
        super().__init__()
        self.weight = linear_init.weight("weight", [out_dim, vocab_dim], weight_init)

    def __call__(self, indices: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.transpose(self.weight), indices)
