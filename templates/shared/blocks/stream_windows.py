"""Windows that slide over a stream."""

from codegen.templates.shared.blocks.stream import Stream, frames_at, with_earlier
from codegen.templates.shared.framework import Tensor, Tensors


class NextWindows:
    """The windows that a chunk completes: `lens` for each row, and `size` with padding.

    `frames` are those that they cover, with `fill` or a reflection beyond the stream's ends.
    Negative `padding` cuts frames off, and the last `held` wait to see if it does.
    """

    def __init__(
        self,
        stream: Stream,
        x: Tensor,  # [batch, time, ...]
        lens: Tensor,
        *,
        extent: int = 1,
        stride: int = 1,
        padding: tuple[int, int] = (0, 0),
        held: int = 0,
        fill: float = 0,
        reflect: bool = False,
    ) -> None:
        self.extent, self.stride = extent, stride
        left, right = padding
        right = right if stream.is_last else -held
        before = stream.count("come", lens)[:, None]
        come = before + Tensors.cast(lens, "int64")[:, None]
        ready = Tensors.at_least(
            (come[:, 0] + (left + right - extent)) // stride + 1, 0
        )
        if reflect and not stream.is_last:
            ready = Tensors.where(come[:, 0] > left, ready, 0 * ready)
        given, self.lens = stream.raise_count("given", ready)

        # Padding may complete windows at the start and at the end.
        spare = max(left - extent + 1, 0) + max(right + held, 0) + reflect
        self.size = (Tensors.shape(x)[1] + (spare + stride - 1)) // stride
        offsets = Tensors.range((self.size - 1) * stride + extent, x)
        positions = given[:, None] * stride - left + Tensors.cast(offsets, "int64")
        if reflect:
            period = Tensors.at_least(2 * come - 2, 1)
            positions = abs(positions) % period
            positions = Tensors.where(positions < come, positions, period - positions)
        self.is_real = (positions >= 0) & (positions < come)

        keep = extent - 1 + held + reflect
        frames = with_earlier(stream, "frames", x, lens, keep)
        self.frames = frames_at(frames, positions - before + keep)
        if any(padding):
            self.frames = Tensors.filled(self.is_real, self.frames, fill)

    def real_maximum(self, pooled: Tensor) -> Tensor:
        """From each window's maximum, with -inf as its `fill`."""
        return Tensors.filled(self._real_counts() > 0, pooled, 0)

    def real_average(self, pooled: Tensor) -> Tensor:
        counts = Tensors.like(Tensors.at_least(self._real_counts(), 1), pooled)
        shape = Tensors.shape(counts) + [1] * (len(pooled.shape) - 2)
        return pooled * Tensors.reshape(self.extent / counts, shape)

    def _real_counts(self) -> Tensor:
        is_real = Tensors.cast(self.is_real, "int32")
        sums = Tensors.cumsum(Tensors.concat([0 * is_real[:, :1], is_real], 1))
        starts = 0 * self.lens[:, None] + self.stride * Tensors.range(self.size, sums)
        return Tensors.pick(sums, starts + self.extent) - Tensors.pick(sums, starts)
