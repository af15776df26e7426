"""Self-attention whose scores depend on the distance between query and key."""

import math
import typing

import torch
from torch import Tensor

from codegen.templates.torch.blocks.attention import KeysAndValues, SelfAttention
from codegen.templates.torch.blocks.initializers import (
    WeightInit,
    glorot_uniform_init,
    zeros_init,
)
from codegen.templates.torch.blocks.linear import make_embedding, make_linear
from codegen.templates.torch.blocks.parameters import Initializer
from codegen.templates.torch.blocks.positions import position_angles, sinusoids


def scores_by_key(by_distance: Tensor, visible: Tensor, reach: int) -> Tensor:
    """[..., query, distance] -> [..., query, key], with -inf for what is not `visible`

    The distances from query to key go from `-reach` to `reach`, and further ones count
    as those. In a step the query is the last frame, so positions count from the end.
    """
    *outer, num_queries, _ = by_distance.shape
    num_keys = visible.shape[-1]
    queries = torch.arange(-num_queries, 0, device=visible.device)
    keys = torch.arange(-num_keys, 0, device=visible.device)
    places = (keys - queries[:, None] + reach).clamp(0, 2 * reach)  # [query, key]
    scores = by_distance.gather(-1, places.expand([*outer, num_queries, num_keys]))
    return scores.masked_fill(~visible, -math.inf)


class RelativeSelfAttention(SelfAttention):
    """Self-attention with the relative positions of Dai et al. 2019."""

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int | None,
        *,
        weight_init: WeightInit = glorot_uniform_init,
        **options: typing.Any,  # those of `Attention`
    ) -> None:
        super().__init__(init, in_dim, out_dim, weight_init=weight_init, **options)
        self.position = make_linear(
            init / "position",
            in_dim,
            self.heads * self.head_dim,
            bias=False,
            weight_init=weight_init,
        )
        init.add(self, "content_bias", [self.heads, self.head_dim], zeros_init)
        init.add(self, "position_bias", [self.heads, self.head_dim], zeros_init)

    def _with_positions(self, query: Tensor, visible: Tensor) -> tuple[Tensor, Tensor]:
        reach = visible.shape[-1]
        # An encoding is that of the query's position less the key's.
        distances = torch.arange(reach, -reach - 1, -1, device=query.device)
        size = self.position.in_features
        encodings = sinusoids(distances, size, self.position_bias.dtype)
        encodings = self._split_heads(
            self.position(encodings)
        )  # [heads, distance, head]
        position_query = (query + self.position_bias[:, None]) * self.head_dim**-0.5
        by_distance = position_query @ encodings.transpose(-2, -1)
        scores = scores_by_key(by_distance, visible, reach)
        return query + self.content_bias[:, None], scores


class ClippedSelfAttention(SelfAttention):
    """Self-attention with the clipped relative positions of Shaw et al. 2018."""

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int | None,
        *,
        max_distance: int = 16,
        weight_init: WeightInit = glorot_uniform_init,
        **options: typing.Any,  # those of `Attention`
    ) -> None:
        super().__init__(init, in_dim, out_dim, weight_init=weight_init, **options)
        self.max_distance = max_distance
        self.position = make_embedding(
            init / "position",
            2 * max_distance + 1,
            self.head_dim,
            weight_init=weight_init,
        )

    def _with_positions(self, query: Tensor, visible: Tensor) -> tuple[Tensor, Tensor]:
        by_distance = query @ (self.position.weight.T * self.head_dim**-0.5)
        return query, scores_by_key(by_distance, visible, self.max_distance)


class RotarySelfAttention(SelfAttention):
    """Self-attention with the rotary positions of Su et al. 2021."""

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int | None,
        *,
        rotary_base: float = 10000.0,
        **options: typing.Any,  # those of `Attention`
    ) -> None:
        super().__init__(init, in_dim, out_dim, **options)
        exponents = [-i / self.head_dim for i in range(0, self.head_dim, 2)]
        self.rates = [rotary_base**exponent for exponent in exponents]

    def _project(self, x: Tensor, positions: Tensor) -> tuple[Tensor, KeysAndValues]:
        # [..., 1, time, head / 2]
        angles = position_angles(positions[..., None, :], self.rates, x.dtype)
        cos = angles.cos()
        sin = angles.sin()

        def rotate(heads: Tensor) -> Tensor:
            a, b = heads.chunk(2, dim=-1)
            turned = torch.cat([a * cos - b * sin, a * sin + b * cos], dim=-1)
            return turned.to(heads.dtype)

        query, (keys, values) = super()._project(x, positions)
        return rotate(query), KeysAndValues(rotate(keys), values)
