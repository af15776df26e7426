"""Self-attention on long sequences, in memory that is linear in their length."""

import functools
import typing

from codegen.templates.shared.framework import (
    Tensor,
    Tensors,
    if_long,
    map_recomputing,
    pad_axis,
    sliding_windows,
)


def attend_in_pieces(
    attention: typing.Any,
    x: Tensor,
    lens: Tensor,
    training: bool = False,
    mask: typing.Callable | None = None,
    reach: tuple[int, int] | None = None,  # how far back and ahead the mask shows keys
) -> Tensor:
    """As `attention(x, lens)`, but the queries of a long sequence go piece by piece."""
    batch, time, _ = Tensors.shape(x)
    back, ahead = reach or (0, 0)
    size = max(256, (back + ahead) // 4)  # of a piece

    def attend(
        ends: Tensor, index: Tensor | int, window: Tensor, *whole: Tensor
    ) -> Tensor:
        start = index * size
        frames, first = (window, start - back) if reach else (*whole, 0)
        count = Tensors.shape(frames)[1]
        queries = start + Tensors.range(size, x)
        keys = first + Tensors.range(count, x)
        visible = (keys >= 0) & (keys < ends)
        if mask:
            visible = visible & mask(queries[:, None], keys)
        memory = attention.memory(frames, keys)
        later = (first + count) - (start + size)
        own = window[:, back : back + size]
        return attention.attend(own, queries, memory, visible, None, training, later)

    def piece_by_piece() -> Tensor:
        padded = pad_axis(x, (back, size - 1 + ahead))
        windows = sliding_windows(padded, back + size + ahead, size)
        function = functools.partial(attend, lens[:, None, None])
        y = map_recomputing([attention], function, [windows], [] if reach else [x])
        _, count, _, out_dim = Tensors.shape(y)
        return Tensors.reshape(y, [batch, count * size, out_dim])[:, :time]

    def at_once() -> Tensor:
        return attention(x, lens, training, mask)

    is_random = training and bool(attention.dropout)
    return if_long(x, 8 * size, is_random, piece_by_piece, at_once)
