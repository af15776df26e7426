"""A transducer's lattice, a few frames at a time."""

import typing

from codegen.templates.shared.framework import (
    Tensor,
    Tensors,
    if_long,
    map_recomputing,
    values_per_piece,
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
    values_per_row = values_per_piece(sequences[0]) // Tensors.at_least(batch, 1)
    size = values_per_row // values_per_frame + 1  # of a piece
    # A branch around the work would fail in TensorFlow, whose gradient of a branch cannot
    # read what `function` closes over. So a short sequence gets one piece of no frames.
    count = if_long(sequences[0], 4 * size, False, lambda: time // size, lambda: 0)
    if isinstance(count, int) and count == 0:
        return function(*sequences, *shared)
    end, count = count * size, Tensors.at_least(count, 1)

    def cut(x: Tensor) -> Tensor:
        rest = Tensors.shape(x)[2:]
        return Tensors.reshape(x[:, :end], [batch, count, end // count, *rest])

    pieces = [cut(x) for x in sequences]
    y = map_recomputing(layers, lambda _, *x: function(*x), pieces, shared)
    y = Tensors.reshape(y, [batch, end, *Tensors.shape(y)[3:]])
    others = function(*(x[:, end:] for x in sequences), *shared)
    return Tensors.concat([y, others], axis=1)
