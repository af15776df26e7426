"""Self-attention on a stream."""

import typing

from codegen.templates.shared.blocks.stream import (
    Stream,
    with_all_earlier,
    with_earlier,
)
from codegen.templates.shared.framework import KeysAndValues, Tensor, Tensors

Burst = tuple[int, int]  # once this many frames have come, that many are ready


def ready_queries(
    stream: Stream,
    lens: Tensor,
    bursts: list[Burst],  # each comes again after `period` frames
    period: int = 1,
    first_bursts: typing.Sequence[Burst] = (),
) -> Tensor:
    """How many more queries have all of their keys."""
    come = stream.count("come", lens) + Tensors.cast(lens, "int64")
    ready = come
    if not stream.is_last:
        ready = 0 * come
        for needed, count in first_bursts:
            ready = Tensors.where(come >= needed, 0 * come + count, ready)
        for needed, count in bursts:
            total = count + (come - needed) // period * period
            ready = Tensors.where((come >= needed) & (total > ready), total, ready)
    return stream.raise_count("given", ready)[1]


def room_for_queries(
    stream: Stream, size: Tensor | int, waiting: int, period: int | None = None
) -> Tensor | int:
    """The most that `size` more frames can make ready. At most `waiting` wait."""
    if stream.is_last or period is None:
        return size + waiting
    return (size + (period - 1)) // period * period


def attend_in_stream(
    attention: typing.Any,
    stream: Stream,
    x: Tensor,  # [batch, time + ahead, ..., in]
    lens: Tensor,
    mask: typing.Callable,
    *,
    history: int | None = None,  # how far back a query may look
    ahead: int = 0,
    score_bias: typing.Callable | None = None,
) -> Tensor:
    """-> [batch, time, ..., out]. The state has the keys and values before `x`."""
    before = stream.count("position", lens)
    by_row = [Tensors.shape(x)[0]] + [1] * (len(x.shape) - 2)
    start = Tensors.reshape(before, by_row)
    size = Tensors.shape(x)[1]
    positions = start + Tensors.cast(Tensors.range(size, x), "int64")  # [..., query]
    x = Tensors.move_axis(x, 1, -2)

    def with_history(name: str, heads: Tensor) -> Tensor:
        new = Tensors.move_axis(heads, -2, 1)
        if history is None:
            frames = with_all_earlier(stream, name, new, lens, before)
        else:
            frames = with_earlier(stream, name, new, lens, history)
        return Tensors.move_axis(frames, 1, -2)

    keys, values = map(with_history, ("keys", "values"), attention.memory(x, positions))
    count = Tensors.shape(keys)[-2]
    places = Tensors.range(count, x) + (size - count)
    key_positions = (start + Tensors.cast(places, "int64"))[..., None, :]
    visible = (key_positions >= 0) & mask(positions[..., None], key_positions)
    if stream.is_last:  # otherwise the mask hides what has not come
        visible = visible & (places < Tensors.reshape(lens, by_row))[..., None, :]
    bias = score_bias(places - Tensors.range(size, x)[:, None]) if score_bias else None
    y = attention.attend(x, positions, KeysAndValues(keys, values), visible, bias)
    return Tensors.move_axis(y, -2, 1)[:, : -ahead or None]
