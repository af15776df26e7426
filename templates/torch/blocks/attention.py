"""Multi-head attention."""

import math
import typing

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from codegen.templates.torch.blocks.dropout import drop_out
from codegen.templates.torch.blocks.elementwise import widened
from codegen.templates.torch.blocks.initializers import (
    WeightInit,
    glorot_uniform_init,
    zeros_init,
)
from codegen.templates.torch.blocks.linear import make_linear
from codegen.templates.torch.blocks.parameters import Initializer
from codegen.templates.torch.blocks.positions import StepCounter
from codegen.templates.torch.blocks.state import State
from codegen.templates.torch.blocks.tracing import is_eager_on_cpu


class KeysAndValues(typing.NamedTuple):
    keys: Tensor  # [..., kv_heads, time, head]
    values: Tensor  # [..., kv_heads, time, head]


class Attention(nn.Module):
    """What self-attention and cross-attention share."""

    def __init__(
        self,
        init: Initializer,
        in_dim: int,
        out_dim: int | None,  # None leaves out the output projection
        *,
        heads: int,
        head_dim: int,
        kv_heads: int | None = None,
        value_dim: int | None = None,
        memory_dim: int | None = None,
        scale: float | None = None,
        make_norm: typing.Callable | None = None,  # for queries and keys
        dropout: float = 0.0,
        bias: bool = True,
        key_bias: bool | None = None,
        output_bias: bool | None = None,
        weight_init: WeightInit = glorot_uniform_init,
        bias_init: WeightInit = zeros_init,
    ) -> None:
        super().__init__()
        self.heads = heads
        self.kv_heads = kv_heads or heads
        self.head_dim = head_dim
        self.value_dim = value_dim or head_dim
        self.scale = head_dim**-0.5 if scale is None else scale
        self.dropout = dropout

        def linear(name: str, in_dim: int, out_dim: int, bias: bool) -> nn.Linear:
            return make_linear(
                init / name,
                in_dim,
                out_dim,
                bias=bias,
                weight_init=weight_init,
                bias_init=bias_init,
            )

        memory_dim = memory_dim or in_dim
        key_bias = bias if key_bias is None else key_bias
        output_bias = bias if output_bias is None else output_bias
        self.query = linear("query", in_dim, heads * head_dim, bias)
        self.key = linear("key", memory_dim, self.kv_heads * head_dim, key_bias)
        self.value = linear("value", memory_dim, self.kv_heads * self.value_dim, bias)
        self.output = nn.Identity()
        if out_dim is not None:
            self.output = linear("output", heads * self.value_dim, out_dim, output_bias)
        self.query_norm = (
            make_norm(init / "query_norm", head_dim) if make_norm else None
        )
        self.key_norm = make_norm(init / "key_norm", head_dim) if make_norm else None

    def _queries(self, x: Tensor) -> Tensor:
        query = self._split_heads(self.query(x), self.head_dim)
        return self.query_norm(query) if self.query_norm else query

    def _keys_and_values(self, x: Tensor) -> KeysAndValues:
        keys = self._split_heads(self.key(x), self.head_dim)
        values = self._split_heads(self.value(x), self.value_dim)
        return KeysAndValues(self.key_norm(keys) if self.key_norm else keys, values)

    def _split_heads(self, x: Tensor, head_dim: int) -> Tensor:
        """[..., time, heads * head] -> [..., heads, time, head]"""
        heads = x.shape[-1] // head_dim
        return x.unflatten(-1, [heads, head_dim]).transpose(-3, -2)

    def _attend(
        self,
        query: Tensor,  # [..., heads, query, head]
        memory: KeysAndValues,
        visible: Tensor,  # [..., query, key]
        training: bool,
        bias: Tensor | None = None,  # [heads, query, key]
        later: int = 0,  # how many keys follow the last query
    ) -> Tensor:
        """-> [..., query, out]. A query that sees no key gets zeros."""
        *outer, _, num_queries, _ = query.shape
        visible = visible[..., None, :, :]
        sees_any = visible.any(dim=-1, keepdim=True)
        # Some kernels give NaN for a query that sees nothing.
        query, mask = self._with_positions(query, visible | ~sees_any, training, later)
        if bias is not None:
            mask = torch.where(mask, bias, -math.inf)

        def folded(x: Tensor) -> Tensor:
            """The fused kernels take one leading axis."""
            shape = x.shape[-3:]
            return x.expand([*outer, *shape]).reshape([math.prod(outer), *shape])

        keys, values = map(folded, memory)
        context = self._context(folded(query), keys, values, folded(mask), training)
        context = context.reshape([*outer, self.heads, num_queries, self.value_dim])
        return self.output((context * sees_any).transpose(-3, -2).flatten(-2))

    def _context(
        self, query: Tensor, keys: Tensor, values: Tensor, mask: Tensor, training: bool
    ) -> Tensor:
        rate = self.dropout if training else 0.0
        is_grouped = self.kv_heads != self.heads
        if not rate or is_grouped or not is_eager_on_cpu(query):
            return F.scaled_dot_product_attention(
                query,
                keys,
                values,
                attn_mask=mask,
                dropout_p=rate,
                scale=self.scale,
                enable_gqa=is_grouped,
            )
        # A CPU has no fused kernel with dropout, and ours draws faster.
        if mask.dtype == torch.bool:
            mask = torch.where(mask, 0.0, -math.inf)
        scores = widened(query * self.scale @ keys.transpose(-2, -1)) + mask
        weights = scores.softmax(dim=-1).to(values.dtype)
        return drop_out(weights, rate, training) @ values

    def _with_positions(
        self, query: Tensor, visible: Tensor, training: bool, later: int
    ) -> tuple[Tensor, Tensor]:
        """The query for the keys, and a mask: as bools, or what it adds to the scores."""
        return query, visible


class SelfAttention(Attention):
    """x [batch, time, in] -> [batch, time, out]

    With a `mask`, a query sees the keys for whose positions `mask(query, key)` holds.
    `score_bias(key - query)` gives what is added to each head's scores.
    """

    def forward(
        self,
        x: Tensor,
        lens: Tensor,
        training: bool = False,
        mask: typing.Callable | None = None,
        score_bias: typing.Callable | None = None,
    ) -> Tensor:
        positions = torch.arange(x.shape[1], device=x.device)
        visible = positions < lens[:, None, None]  # [batch, 1, key]
        query = self._placed(self._queries(x), positions)
        memory = self.memory(x, positions)
        bias = score_bias(positions - positions[:, None]) if score_bias else None
        if mask is None:
            return self._attend(query, memory, visible, training, bias)
        visible = visible & mask(positions[:, None], positions)  # [batch, query, key]
        return self._attend_to_some(query, memory, visible, training, bias)

    def start(self, state: State, shape: list[int], size: int = 0) -> None:
        """Makes a history with room for `size` steps."""
        StepCounter.start(state, shape)
        for name, dim in ("keys", self.head_dim), ("values", self.value_dim):
            state.grow(name, state.new.zeros([*shape, self.kv_heads, size, dim]))

    def step(
        self,
        x: Tensor,
        state: State,
        training: bool = False,
        mask: typing.Callable | None = None,
        score_bias: typing.Callable | None = None,
        grow: bool = False,
    ) -> Tensor:
        """x [..., in] -> [..., out]

        A frame joins the history at its end, so all rows line up whatever their
        position. Unless the history grows, an unused slot leaves it at the front.
        """
        position = StepCounter.step(state)[..., None]
        query = self._placed(self._queries(x[..., None, :]), position)
        newest = self.memory(x[..., None, :], position)
        keys = torch.cat([state.prev("keys"), newest.keys], dim=-2)
        values = torch.cat([state.prev("values"), newest.values], dim=-2)
        for name, frames in ("keys", keys), ("values", values):
            if grow:
                state.grow(name, frames, position)
            else:
                state[name] = frames[..., 1:, :]

        history = KeysAndValues(keys, values)
        position = position[..., None]
        distances = torch.arange(1 - keys.shape[-2], 1, device=x.device)
        bias = score_bias(distances[None]) if score_bias else None
        key_positions = position + distances
        visible = key_positions >= 0  # [..., 1, key]
        if mask is None:
            return self._attend(query, history, visible, training, bias)[..., 0, :]
        visible = visible & mask(position, key_positions)
        return self._attend_to_some(query, history, visible, training, bias)[..., 0, :]

    def memory(self, x: Tensor, positions: Tensor) -> KeysAndValues:
        """x [..., time, in], at `positions` [..., time]"""
        keys, values = self._keys_and_values(x)
        return KeysAndValues(self._placed(keys, positions), values)

    def attend(
        self,
        x: Tensor,
        positions: Tensor,
        memory: KeysAndValues,
        visible: Tensor,
        bias: Tensor | None,
        training: bool = False,
        later: int = 0,
    ) -> Tensor:
        """For frames that are the last of the `memory`, but for `later` ones."""
        query = self._placed(self._queries(x), positions)
        return self._attend_to_some(query, memory, visible, training, bias, later)

    def _placed(self, heads: Tensor, positions: Tensor) -> Tensor:
        """Queries or keys, with what they owe to their positions."""
        return heads

    def _attend_to_some(
        self,
        query: Tensor,
        memory: KeysAndValues,
        visible: Tensor,
        training: bool,
        bias: Tensor | None,
        later: int = 0,
    ) -> Tensor:
        """A real frame may hold inf or NaN, which must reach only the queries that see it."""
        keys, values = memory
        sums = widened(keys).sum(dim=-1) + widened(values).sum(dim=-1)
        is_unfit = (0 * sums.sum(dim=-2, keepdim=True)).isnan()  # [..., 1, key]
        memory = KeysAndValues(keys.nan_to_num(0, 0, 0), values.nan_to_num(0, 0, 0))
        y = self._attend(query, memory, visible, training, bias, later)
        sees_one = (visible & is_unfit).any(dim=-1, keepdim=True)
        return y.masked_fill(sees_one, math.nan)


def causal_mask(query: Tensor, key: Tensor) -> Tensor:
    return key <= query


class CrossAttention(Attention):
    """x [batch, ..., in] -> [batch, ..., out], from a memory [batch, time, memory]"""

    def project(self, memory: Tensor) -> KeysAndValues:
        """The work on the memory, which a loop needs only once."""
        return self._keys_and_values(memory)

    def forward(
        self,
        x: Tensor,
        memory: KeysAndValues,
        memory_lens: Tensor | int,
        training: bool = False,
    ) -> Tensor:
        # The axes that the memory lacks, such as a beam, become one axis of queries.
        *outer, in_dim = x.shape
        shared = memory.keys.ndim - 3
        x = x.reshape([*outer[:shared], math.prod(outer[shared:]), in_dim])
        query = self._queries(x)

        if isinstance(memory_lens, Tensor):
            memory_lens = memory_lens.reshape([-1, 1] + [1] * shared)
        positions = torch.arange(memory.keys.shape[-2], device=x.device)
        visible = positions[None] < memory_lens  # [batch, ..., 1, key]
        y = self._attend(query, memory, visible, training)
        return y.reshape([*outer, y.shape[-1]])
