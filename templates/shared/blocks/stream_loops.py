"""Loops and searches that go on from the last chunk of a stream."""

import typing

from codegen.templates.shared.blocks.frame_beam import FrameBeam
from codegen.templates.shared.blocks.stream import Stream
from codegen.templates.shared.framework import (
    State,
    Tensor,
    Tensors,
    check_beam_size,
    fit_axis,
    longest,
    run_steps,
)


def resume_loop(
    stream: Stream, state: State, lens: Tensor, history: int | None = None
) -> None:
    """Gives a loop's first state the values that it had after the last chunk.

    An attention in it looks back `history` steps, or without end.
    """
    has_begun = stream.count("chunks", 0 * lens + 1) > 0
    for name, first in state.next.items():
        if name in state.histories:
            *outer, _, size = Tensors.shape(first)
            stored = stream.prev(name, first, [*outer, history or 0, size])
            state.next[name] = Tensors.concat([first, Tensors.flip(stored, -2)], -2)
        else:
            state.next[name] = resumed(stream, name, first, has_begun)


def resumed(stream: Stream, name: str, first: Tensor, has_begun: Tensor) -> Tensor:
    stored = stream.prev(name, first)
    if len(first.shape) > 2:  # what a search has of each label grows
        first = Tensors.padded(first, Tensors.shape(stored)[2:])
    return Tensors.select(has_begun, stored, first)


def suspend_loop(stream: Stream, state: State, history: int | None = None) -> None:
    """Keeps the state after a loop. A history has its newest step first, so zeros may pad it."""
    for name, x in state.next.items():
        if name in state.histories:
            owner, dot, _ = name.rpartition(".")
            size = history
            if size is None:
                size = stream.room_for(state.next[f"{owner}{dot}position"])
            x = fit_axis(Tensors.flip(x, -2), size, len(x.shape) - 2)
        stream[name] = x


def recur_in_stream(
    layer: typing.Any, stream: Stream, state: State, x: Tensor, lens: Tensor
) -> Tensor:
    """A recurrent layer on x [batch, time, ..., in]. `state` is a new one."""
    batch, _, *others, _ = Tensors.shape(x)
    layer.start(state, [batch, *others])
    state.next = {name: stream.prev(name, first) for name, first in state.next.items()}
    y = run_steps(layer.step, state, x, lens)
    for name, last in state.next.items():
        stream[name] = last
    return y


def resume_search(
    stream: Stream, state: State, beam: FrameBeam, history: int | None = None
) -> None:
    """Gives a search the hypotheses of the last chunk, and their states."""
    lens = beam.max_steps[:, 0] - 1
    has_begun = stream.prev("chunks", Tensors.cast(lens, "int64")) > 0
    beam.earlier_frames = Tensors.cast(stream.count("come", lens), "int32")[:, None]
    beam.is_whole = stream.is_last
    if beam.prefix is not None:
        labels, prefix_lens = beam.prefix
        beam.prefix = labels, Tensors.where(has_begun, 0, prefix_lens)
        beam.prefix_steps = longest(beam.prefix[1])

    state.next = FrameBeam.first_tensors(beam, state)
    resume_loop(stream, state, lens, history)
    for name in sorted(state.next.keys() & {*state.histories, "/starts"}):
        axis = -2 if name in state.histories else -1
        state.next[name] = Tensors.growing(state.next[name], axis)
    steps = {
        name: Tensors.growing(resumed(stream, f"/{name}", x, has_begun), 2)
        for name, x in beam.hypotheses.steps.items()
    }
    counts = resumed(stream, "/lens", beam.hypotheses.lens, has_begun)
    beam.hypotheses = beam.hypotheses._replace(steps=steps, lens=counts)


def suspend_search(
    stream: Stream, state: State, beam: FrameBeam, history: int | None = None
) -> None:
    steps, lens, _, _ = beam.hypotheses
    size = stream.room_for(lens)
    state.next = {n: x for n, x in state.next.items() if not n.startswith("/pool")}
    if "/starts" in state.next:
        state.next["/starts"] = fit_axis(state.next["/starts"], size, 3)
    suspend_loop(stream, state, history)
    stream["/lens"] = lens
    for name, x in steps.items():
        stream[f"/{name}"] = fit_axis(x, size, 2)


def check_any_beam_size(size: Tensor | int | None) -> Tensor | int | None:
    return None if size is None else check_beam_size(size)
