"""Functions from frames to frames that repeat, and so can be known for all frames."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from codegen.diagnostics import Mistake

MOST_FRAMES = 2**20


@dataclass(frozen=True)
class Periodic:
    """After its `values`, each is that of `period` frames earlier, plus `rise`.

    It never falls. Before frame 0 it is -1: no frame.
    """

    values: tuple[int, ...]
    period: int
    rise: int

    def __call__(self, frame: int) -> int:
        if frame < 0:
            return -1
        laps = max((frame - len(self.values)) // self.period + 1, 0)
        return self.values[frame - laps * self.period] + laps * self.rise

    @property
    def head(self) -> int:
        """The frames before it starts to repeat."""
        return len(self.values) - self.period

    @property
    def rate(self) -> Fraction:
        return Fraction(self.rise, self.period)

    def after(self, inner: Periodic) -> Periodic:
        """`self(inner(frame))`"""
        laps = self.period // math.gcd(self.period, inner.rise)
        head = max(inner.head, inner.count_below(self.head))
        rise = self.rise * inner.rise * laps // self.period
        return periodic(lambda j: self(inner(j)), head, inner.period * laps, rise)

    def count_below(self, value: int) -> int:
        """How many frames have less."""
        laps = max(value - self.values[-1], 0) // self.rise + 1
        return bisect_left(
            range(len(self.values) + laps * self.period), value, key=self
        )

    def is_never_below(self, other: Periodic) -> bool:
        return all(self(j) >= other(j) for j in frames_of([self, other]))

    def furthest_ahead(self) -> int:
        """How far a value is at most beyond the place of its frame."""
        gaps = (value - j * self.rate for j, value in enumerate(self.values))
        return max(math.ceil(max(gaps)), 0)

    def furthest_back(self) -> int:
        gaps = (j * self.rate - self(j) for j in range(self.head, len(self.values)))
        return max(math.floor(max(gaps)), 0)


def periodic(
    function: Callable[[int], int], head: int, period: int, rise: int
) -> Periodic:
    """Of a function that repeats from `head` on."""
    if head + period > MOST_FRAMES:
        raise Mistake(
            f"its pattern in time is past the limit of {MOST_FRAMES:,} frames"
        )
    values = list(map(function, range(head + period)))
    while len(values) > period and values[-1] == values[-1 - period] + rise:
        values.pop()
    return Periodic(tuple(values), period, rise)


def line(start: int, stride: int = 1) -> Periodic:
    return Periodic((start,), 1, stride)


SAME = line(0)


def frames_of(functions: Sequence[Periodic]) -> range:
    """Those after which all of these repeat together."""
    period = math.lcm(*(each.period for each in functions))
    return range(max(each.head for each in functions) + period)


def combined(
    pick: Callable[[Iterable[int]], int], functions: Sequence[Periodic]
) -> Periodic:
    """The `min` or the `max` of functions with one rate."""
    if len(set(functions)) == 1:
        return functions[0]
    period = math.lcm(*(each.period for each in functions))
    head, rise = len(frames_of(functions)) - period, int(functions[0].rate * period)
    return periodic(lambda j: pick(f(j) for f in functions), head, period, rise)
