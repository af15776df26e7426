"""Self-attention whose scores depend on the distance between query and key."""

import math
import typing

import torch
import torch.nn.functional as F
from torch import Tensor

from codegen.templates.shared.blocks.buckets import distance_buckets
from codegen.templates.torch.blocks.attention import SelfAttention
from codegen.templates.torch.blocks.initializers import (
    WeightInit,
    glorot_uniform_init,
    zeros_init,
)
from codegen.templates.torch.blocks.linear import make_embedding, make_linear
from codegen.templates.torch.blocks.parameters import Initializer
from codegen.templates.torch.blocks.positions import position_angles, sinusoids
from codegen.templates.torch.blocks.tracing import has_values


def scores_by_key(by_distance: Tensor, ahead: int, visible: Tensor) -> Tensor:
    """[..., query, distance] -> [..., query, key], with -inf for what is not `visible`

    The distances from query to key rise to `ahead`, and further ones count as their
    ends. The queries are the last frames, so positions count from the end.
    """
    *outer, num_queries, num_distances = by_distance.shape
    last, num_keys = num_distances - 1, visible.shape[-1]
    queries = torch.arange(-num_queries, 0, device=visible.device)
    keys = torch.arange(last - ahead - num_keys, last - ahead, device=visible.device)
    places = (keys - queries[:, None]).clamp(0, last)  # [query, key]
    scores = by_distance.gather(-1, places.expand([*outer, num_queries, num_keys]))
    return torch.where(visible, scores, -math.inf)


class DistanceSelfAttention(SelfAttention):
    """Scores a query against each key, and against a vector for their distance."""

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int | None,
        *,
        position_biases: bool = True,
        position_dropout: float = 0.0,
        **options: typing.Any,  # those of `Attention`
    ) -> None:
        super().__init__(init, in_dim, out_dim, **options)
        self.position_dropout = position_dropout
        for name in ("content_bias", "position_bias"):
            self.register_parameter(name, None)
        if position_biases:
            init.add(self, "content_bias", [self.heads, self.head_dim], zeros_init)
            init.add(self, "position_bias", [self.heads, self.head_dim], zeros_init)

    def _vectors(self, back: int, ahead: int, training: bool) -> tuple[Tensor, int]:
        """For keys that are up to so far from a query.

        Gives [heads or 1, distance, head], and the last of those distances.
        """
        raise NotImplementedError

    def _with_positions(
        self, query: Tensor, visible: Tensor, training: bool, later: int
    ) -> tuple[Tensor, Tensor]:
        content_query = query
        position_query = query
        if self.content_bias is not None:
            content_query = query + self.content_bias[:, None]
            position_query = query + self.position_bias[:, None]
        back, ahead = visible.shape[-1] - later, query.shape[-2] + later
        vectors, ahead = self._vectors(back, ahead, training)
        by_distance = position_query * self.scale @ vectors.transpose(-2, -1)
        return content_query, scores_by_key(by_distance, ahead - later, visible)


def distance_encodings(
    back: int, ahead: int, size: int, dtype: torch.dtype, device: torch.device
) -> Tensor:
    """An encoding is that of the query's position less the key's."""
    return sinusoids(torch.arange(back, -ahead - 1, -1, device=device), size, dtype)


class LastEncodings(dict):
    """By the arguments of `distance_encodings`. Unlike an `lru_cache`, it can be pickled."""

    def __missing__(self, arguments: tuple) -> Tensor:
        self.clear()
        encodings = self[arguments] = distance_encodings(*arguments)
        return encodings

    def __reduce__(self) -> tuple:
        return LastEncodings, ()


LAST_ENCODINGS = LastEncodings()


class RelativeSelfAttention(DistanceSelfAttention):
    """Self-attention with the relative positions of Dai et al. 2019."""

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int | None,
        *,
        weight_init: WeightInit = glorot_uniform_init,
        **options: typing.Any,  # those of `DistanceSelfAttention`
    ) -> None:
        super().__init__(init, in_dim, out_dim, weight_init=weight_init, **options)
        self.position = make_linear(
            init / "position",
            in_dim,
            self.heads * self.head_dim,
            bias=False,
            weight_init=weight_init,
        )

    def _vectors(self, back: int, ahead: int, training: bool) -> tuple[Tensor, int]:
        weight = self.position.weight
        arguments = back, ahead, weight.shape[1], weight.dtype, weight.device
        if has_values(weight) and not torch.is_inference_mode_enabled():
            encodings = LAST_ENCODINGS[arguments]  # all layers of a call need the same
        else:
            encodings = distance_encodings(*arguments)
        encodings = F.dropout(encodings, self.position_dropout, training)
        return self._split_heads(self.position(encodings), self.head_dim), ahead


class ClippedSelfAttention(DistanceSelfAttention):
    """Self-attention with the clipped relative positions of Shaw et al. 2018."""

    is_per_head = False

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int | None,
        *,
        max_distance: int = 16,
        weight_init: WeightInit = glorot_uniform_init,
        **options: typing.Any,  # those of `DistanceSelfAttention`
    ) -> None:
        options.setdefault("position_biases", self.is_per_head)
        super().__init__(init, in_dim, out_dim, weight_init=weight_init, **options)
        size = self.heads * self.head_dim if self.is_per_head else self.head_dim
        self.position = make_embedding(
            init / "position", 2 * max_distance + 1, size, weight_init=weight_init
        )

    def _vectors(self, back: int, ahead: int, training: bool) -> tuple[Tensor, int]:
        table = F.dropout(self.position.weight, self.position_dropout, training)
        return (
            self._split_heads(table, self.head_dim),
            self.position.num_embeddings // 2,
        )


class LearnedSelfAttention(ClippedSelfAttention):
    """With clipped relative positions for each head, and the biases of Dai et al. 2019."""

    is_per_head = True


def bucket_bias(
    table: Tensor,  # [buckets, heads]
    distances: Tensor,  # [query, key]
    max_bucket_distance: int = 128,
    causal: bool = False,
) -> Tensor:
    """-> [heads, query, key], as in T5. Later keys have the second half of the buckets."""
    count = int(table.shape[0] if causal else table.shape[0] // 2)
    buckets = distances.new_tensor(distance_buckets(count, max_bucket_distance))
    rows = buckets[distances.abs().clamp(max=max_bucket_distance).long()]
    if not causal:
        rows = rows + count * (distances > 0)
    return F.embedding(rows, table).permute(2, 0, 1)


class RotarySelfAttention(SelfAttention):
    """Self-attention with the rotary positions of Su et al. 2021."""

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int | None,
        *,
        rotary_base: float = 10000.0,
        rotary_dim: int | None = None,
        rotary_factors: typing.Sequence[float] = (),
        interleaved: bool = False,
        **options: typing.Any,  # those of `Attention`
    ) -> None:
        super().__init__(init, in_dim, out_dim, **options)
        self.rotary_dim = rotary_dim or self.head_dim
        self.interleaved = interleaved
        exponents = [-i / self.rotary_dim for i in range(0, self.rotary_dim, 2)]
        self.rates = [rotary_base**exponent for exponent in exponents]
        for pair, factor in enumerate(rotary_factors):
            self.rates[pair] /= factor

    def _placed(self, heads: Tensor, positions: Tensor) -> Tensor:
        # [..., 1, time, pair]
        angles = position_angles(positions[..., None, :], self.rates, heads.dtype)
        cos = angles.cos()
        sin = angles.sin()
        turning = heads[..., : self.rotary_dim]
        rest = heads[..., self.rotary_dim :]
        if self.interleaved:
            # Queries and keys get the same new order, which their product ignores.
            a, b = turning[..., 0::2], turning[..., 1::2]
        else:
            a, b = turning.chunk(2, dim=-1)
        turned = torch.cat([a * cos - b * sin, a * sin + b * cos, rest], dim=-1)
        return turned.to(heads.dtype)
