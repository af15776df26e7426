"""A transducer's lattice, a few frames at a time."""

import typing

from codegen.templates.shared.framework import (
    Tensor,
    Tensors,
    fit_axis,
    if_long,
    map_recomputing,
)


def map_frames(
    function: typing.Callable,
    layers: list,  # those whose weights it uses
    sequences: list[Tensor],  # each [batch, time, ...]
    shared: list[Tensor],
    values_per_frame: Tensor | int,  # in its largest tensor
) -> Tensor:
    """`function(*sequences, *shared)`, which works frame by frame, in bounded memory."""
    batch, time, *_ = Tensors.shape(sequences[0])
    size = 2**23 // Tensors.at_least(batch, 1) // values_per_frame + 1  # of a piece

    def cut(x: Tensor) -> Tensor:
        count = (time + size - 1) // size
        rest = Tensors.shape(x)[2:]
        x = fit_axis(x, count * size, axis=1)
        return Tensors.reshape(x, [batch, count, size, *rest])

    def piece_by_piece() -> Tensor:
        pieces = [cut(x) for x in sequences]
        y = map_recomputing(layers, lambda _, *x: function(*x), pieces, shared)
        _, count, _, *rest = Tensors.shape(y)
        return Tensors.reshape(y, [batch, count * size, *rest])[:, :time]

    def at_once() -> Tensor:
        return function(*sequences, *shared)

    return if_long(sequences[0], 4 * size, False, piece_by_piece, at_once)
