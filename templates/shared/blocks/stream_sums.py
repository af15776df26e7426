"""What a stream gathers from all of its frames."""

from codegen.templates.shared.blocks.stream import (
    Stream,
    with_all_earlier,
    with_earlier,
)
from codegen.templates.shared.framework import (
    Tensor,
    Tensors,
    ctc_best_path,
)


def continued_sums(stream: Stream, sums: Tensor, totals: Tensor) -> Tensor:
    """The running sums of a chunk, plus the `totals` [batch, ...] of those before it."""
    before = stream.prev("sum", totals)
    stream["sum"] = before + totals
    return sums + before[:, None]


def continued_best_path(
    stream: Stream, x: Tensor, lens: Tensor, blank: int
) -> tuple[Tensor, Tensor]:
    """The new labels of `ctc_best_path`: a repeat of the last chunk's end is none."""
    classes = with_earlier(stream, "class", Tensors.argmax(x, -1) + 1, lens, 1)
    return ctc_best_path(x, lens, blank, before=classes[:, :1] - 1)


def fold_chunk(stream: Stream, new: Tensor, lens: Tensor, how: str) -> None:
    """Combines the reduction of a chunk, [batch, ...], with that of the earlier ones."""
    before = stream.count("count", lens)
    old = stream.prev("value", new)
    if how == "sum":
        both = old + new
    elif how == "mean":
        total = Tensors.at_least(Tensors.like(before, new) + Tensors.like(lens, new), 1)
        shape = Tensors.shape(lens) + [1] * (len(new.shape) - 1)
        share = Tensors.reshape(Tensors.like(lens, new) / total, shape)
        both = (1 - share) * old + share * new
    elif how == "logsumexp":
        both = Tensors.logsumexp(Tensors.stack([old, new], 0), 0)
    elif how in ("any", "all"):
        both = old | new if how == "any" else old & new
    elif how in ("max", "min"):
        beats = new > old if how == "max" else new < old
        both = Tensors.where(beats | ~Tensors.equal(new, new), new, old)
    else:
        both = new
    stream["value"] = Tensors.select(
        before > 0, Tensors.select(lens > 0, both, old), new
    )


def folded(stream: Stream, dtype: str) -> Tensor:
    value = stream.next[f"{stream.prefix}value"]
    return Tensors.cast(value, dtype) if dtype == "int32" else value


def collect_chunk(stream: Stream, x: Tensor, lens: Tensor) -> None:
    with_all_earlier(stream, "frames", x, lens, stream.count("count", lens))


def collected(stream: Stream, dtype: str) -> tuple[Tensor, Tensor]:
    """All frames, and how many each row has."""
    frames = stream.next[f"{stream.prefix}frames"]
    lens = Tensors.cast(stream.next[f"{stream.prefix}count"], "int32")
    return Tensors.cast(frames, dtype) if dtype == "int32" else frames, lens
