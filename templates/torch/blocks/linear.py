"""Affine maps and lookup tables."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from codegen.templates.torch.blocks.initializers import (
    WeightInit,
    glorot_uniform_init,
    zeros_init,
)
from codegen.templates.torch.blocks.one_row import threaded_linear
from codegen.templates.torch.blocks.parameters import Initializer


def make_linear(
    init: Initializer,
    in_dim: int,
    out_dim: int,
    *,
    bias: bool = True,
    weight_init: WeightInit = glorot_uniform_init,
    bias_init: WeightInit = zeros_init,
) -> nn.Linear:
    layer = nn.Linear(in_dim, out_dim, bias, device="meta")  # which draws no numbers
    init.add(layer, "weight", [in_dim, out_dim], weight_init, axes=(1, 0))
    if bias:
        init.add(layer, "bias", [out_dim], bias_init)
    return layer


def make_embedding(
    init: Initializer,
    vocab_dim: int,
    out_dim: int,
    *,
    weight_init: WeightInit = glorot_uniform_init,
) -> nn.Embedding:
    unset = torch.empty([vocab_dim, out_dim], device="meta")  # so it draws no numbers
    layer = nn.Embedding.from_pretrained(unset, freeze=False)
    init.add(layer, "weight", [vocab_dim, out_dim], weight_init)
    return layer


class TiedLinear(nn.Module):
    """x [..., in] -> [..., out], with the weight of an embedding"""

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
        self.tied = make_embedding(
            embedding_init, out_dim, in_dim, weight_init=weight_init
        )
        self.register_parameter("bias", None)
        if bias:
            init.add(self, "bias", [out_dim], bias_init)

    def forward(self, x: Tensor) -> Tensor:
        return threaded_linear(x, self.tied.weight, self.bias)


class TiedEmbedding(nn.Module):
    """indices [...] -> their rows of a linear layer's weight [..., out]"""

    def __init__(
        self,
        linear_init: Initializer,
        vocab_dim: int,
        out_dim: int,
        *,
        weight_init: WeightInit = glorot_uniform_init,
    ) -> None:
        super().__init__()
        self.tied = make_linear(
            linear_init, out_dim, vocab_dim, bias=False, weight_init=weight_init
        )

    def forward(self, indices: Tensor) -> Tensor:
        return F.embedding(indices, self.tied.weight)


def make_prelu(init: Initializer, dim: int, weight_init: WeightInit) -> nn.PReLU:
    layer = nn.PReLU(dim)
    init.add(layer, "weight", [dim], weight_init)
    return layer
