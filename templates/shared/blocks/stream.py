"""The state of a stream, and the frames that wait in it."""

import typing

from codegen.templates.shared.framework import Tensor, Tensors, fit_axis, longest


class Stream:
    """One step of a stream: it reads the last state with `prev`, and writes the `next`.

    `stream / "name"` is the part of one layer. Each tensor starts with the batch axis, and is
    zero at first. Without a last state, a step only finds the shapes of the first.
    """

    NO_STATE: typing.ClassVar[dict] = {}  # not None, which may be a caller's mistake

    def __init__(
        self,
        state: typing.Mapping[str, Tensor] = NO_STATE,
        *,
        is_last: bool = False,
        beam_size: Tensor | int | None = None,
    ) -> None:
        self.previous = None
        if state is not self.NO_STATE:
            if not isinstance(state, typing.Mapping) or "frames" not in state:
                raise ValueError("the state must be from `initial_state` or `step`")
            self.previous = {name: Tensors.tensor(x) for name, x in state.items()}
            if len(self.previous["frames"].shape) != 1:
                raise ValueError("the state lacks its batch axis: take x[i : i + 1]")
            (self.batch_size,) = Tensors.shape(self.previous["frames"])
            if "beam" in state:
                _, beam_size = Tensors.shape(self.previous["beam"])
        self.next: dict[str, Tensor] = {}
        self.prefix = ""
        self.is_last = is_last
        self.beam_size = beam_size
        self.has_beam = beam_size is not None

    def __truediv__(self, name: str | int) -> typing.Any:
        part = object.__new__(Stream)  # `copy.copy` takes five times as long
        vars(part).update(vars(self), prefix=f"{self.prefix}{name}.")
        return part

    def begin(self, lens: Tensor) -> None:
        """For a chunk with these lengths."""
        (rows,) = Tensors.shape(lens)
        own = rows if self.previous is None else self.batch_size
        if isinstance(rows, int) and isinstance(own, int) and rows != own:
            raise ValueError(f"the chunk has {rows} rows, but the state has {own}")
        self.count("frames", lens)
        if self.has_beam:
            self["beam"] = Tensors.zeros([rows, self.beam_size], lens)

    def prev(self, name: str, like: Tensor, shape: list | None = None) -> Tensor:
        """In the dtype of `like`. At first it has that one's shape, or `shape`."""
        if self.previous is None:
            return Tensors.zeros(shape or Tensors.shape(like), like)
        if self._key(name) not in self.previous:
            raise ValueError(f"the state lacks {self._key(name)}")
        return Tensors.like(self.previous[self._key(name)], like)

    def __setitem__(self, name: str, value: Tensor) -> None:
        self.next[self._key(name)] = Tensors.with_wide_counts(value)

    def _key(self, name: str) -> str:
        return self.prefix + name.replace("/", "beam.")  # as a search marks its own

    def count(self, name: str, lens: Tensor) -> Tensor:
        """Adds `lens` to a counter, and gives what that was."""
        more = Tensors.cast(lens, "int64")
        before = self.prev(name, more)
        self[name] = before + more
        return before

    def raise_count(self, name: str, total: Tensor) -> tuple[Tensor, Tensor]:
        """Sets a counter. Gives what it was, and by how much it rose."""
        before = self.prev(name, total)
        self[name] = total
        return before, Tensors.cast(total - before, "int32")

    def room_for(self, counts: Tensor) -> Tensor | int:
        """The size of an axis that grows. It starts empty."""
        return 0 if self.previous is None else longest(Tensors.cast(counts, "int32"))

    def zeros(self) -> dict[str, Tensor]:
        return {
            name: Tensors.zeros(Tensors.shape(x), x) for name, x in self.next.items()
        }


def never_empty(x: Tensor) -> Tensor:
    """A chunk [batch, time, ...] with at least one frame, if only of padding."""
    return fit_axis(x, Tensors.at_least(Tensors.shape(x)[1], 1), 1)


def frames_at(x: Tensor, places: Tensor) -> Tensor:
    """x [batch, time, ...], places [batch, n]. One outside `x` gives its nearest frame."""
    last = Tensors.shape(x)[1] - 1
    return Tensors.pick(x, Tensors.clip(Tensors.cast(places, "int32"), 0, last))


def with_earlier(
    stream: Stream, name: str, x: Tensor, lens: Tensor, keep: int
) -> Tensor:
    """x [batch, time, ...] after the `keep` frames before it, which are zeros at first."""
    if not keep:
        return x
    batch, _, *others = Tensors.shape(x)
    frames = Tensors.concat([stream.prev(name, x, [batch, keep, *others]), x], 1)
    stream[name] = Tensors.runs(frames, lens, keep)
    return frames


def with_all_earlier(
    stream: Stream, name: str, x: Tensor, lens: Tensor, before: Tensor
) -> Tensor:
    """x [batch, time, ...] after all frames before it, of which each row has `before`.

    The state has each row's frames first, so zeros may pad it.
    """
    batch, _, *others = Tensors.shape(x)
    stored = stream.prev(name, x, [batch, 0, *others])
    frames, size = Tensors.concat([stored, x], 1), Tensors.shape(stored)[1]
    count = Tensors.cast(before, "int32")[:, None]
    total = count + lens[:, None]

    places = Tensors.range(stream.room_for(total), x)
    kept = frames_at(
        frames, Tensors.where(places < count, places, places - count + size)
    )
    stream[name] = Tensors.filled(places < total, kept, 0)
    earlier = frames_at(frames, Tensors.range(size, x) + count - size)
    return Tensors.concat([earlier, x], 1)


def delayed(
    stream: Stream,
    x: Tensor,
    lens: Tensor,
    taken: Tensor,
    size: Tensor | int,
    keep: int = 0,
) -> Tensor:
    """The first `size` frames of those that wait, of which `taken` stop waiting."""
    waiting = Tensors.cast(stream.count("waiting", lens - taken), "int32")
    frames = with_earlier(stream, "frames", x, lens, keep)
    return frames_at(frames, keep - waiting[:, None] + Tensors.range(size, x))


def in_all(stream: Stream, all_lens: list[Tensor]) -> Tensor:
    """How many more frames have come in each of several tensors."""
    lens = Tensors.stack(all_lens, 1)
    come = stream.count("come", lens) + Tensors.cast(lens, "int64")
    return stream.raise_count("given", -Tensors.max(-come, 1))[1]


def frame_positions(stream: Stream, lens: Tensor, size: Tensor | int) -> Tensor:
    """-> [batch, size], counted from the start of each row's stream"""
    before = stream.count("position", lens)
    return before[:, None] + Tensors.cast(Tensors.range(size, lens), "int64")
