"""Finds the first and the last key that an attention's mask shows to each query.

The mask is computed on whole ranges of keys, so its form does not matter.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

from codegen.diagnostics import Mistake
from codegen.layers.attention_mask import DIVISIONS, Term
from codegen.planning.streaming.periodic import MOST_FRAMES, Periodic, periodic

_FAR = 2**28  # a query at which all that is special about the start has passed
_MOST_TRIES = 400_000
_USUAL_SIZE = 10
# The least and the greatest value. A condition has 0 for false and 1 for true.
Bounds = tuple[int, int]


class Sight(NamedTuple):
    """Each is None if it has no bound. A query counts as seeing itself.

    Attributes:
        last: For each query, the last key that it or an earlier one sees.
        first: The first key that it or a later one sees.
    """

    last: Periodic | None
    first: Periodic | None


@lru_cache(maxsize=64)
def sight_of(mask: Term) -> Sight:
    period, search = _period(mask), _Search(mask)
    head = 0 if _slope(mask) == 0 else (_constants(mask) + 1) * period
    if head + period > _MOST_TRIES:
        raise _too_hard()
    queries, far = range(head + period), _FAR // period * period
    late = range(far + head, far + head + period)

    ahead = [search.furthest(query, 1) for query in (*queries, *late)]
    last = None
    if max(ahead) <= MOST_FRAMES and ahead[head : head + period] == ahead[-period:]:
        keys = (
            q + ahead[q if q < head else head + (q - head) % period]
            for q in range(_FAR)
        )
        # An early query may see further than those of several periods after it.
        settled = head + period + max(ahead)
        seen = list(itertools.accumulate(itertools.islice(keys, settled + period), max))
        last = periodic(seen.__getitem__, settled, period, period)

    back = max(search.furthest(query, -1) for query in (*queries[:head], *late))
    first = Periodic((-back,), 1, 1) if back <= MOST_FRAMES else None
    if first and not head:
        starts = [query - far - search.furthest(query, -1) for query in late]
        starts += [start + period for start in starts]
        lowest = (min(starts[j : j + period]) for j in range(period))
        first = Periodic(tuple(lowest), period, period)
    return Sight(last, first)


def _too_hard() -> Mistake:
    return Mistake(
        "its `mask` is too intricate to find how far it looks",
        hint="write bands as `key - query <= 4`, and chunks as `key // 8 <= query // 8`",
        option="mask",
    )


class _Search:
    def __init__(self, mask: Term) -> None:
        self._mask, self._tries = mask, 0.0
        self._cost = max(_size(mask) / _USUAL_SIZE, 1)  # of one try

    def furthest(self, query: int, direction: int) -> int:
        """The distance to the furthest visible key on one side, or 0."""
        pending = [(1, query if direction < 0 else _FAR)]
        while pending:
            near, far = pending.pop()
            if near > far:
                continue
            self._tries += self._cost
            if self._tries > _MOST_TRIES:
                raise _too_hard()
            low, high = sorted((query + direction * near, query + direction * far))
            surely, possibly = _bounds(self._mask, query, (low, high))
            if surely:
                return far
            if possibly:
                middle = (near + far) // 2
                pending += [(near, middle), (middle + 1, far)]
        return 0


def _bounds(term: Term, query: int, keys: Bounds) -> Bounds:
    if isinstance(term, str):
        return keys if term == "key" else (query, query)
    if isinstance(term, int):
        return term, term
    name, *operands = term
    found: Bounds = _OPERATIONS[name](*(_bounds(x, query, keys) for x in operands))
    return found


def _at_corners(function: Callable[[int, int], int]) -> Callable[..., Bounds]:
    """For a function that only rises or only falls with each operand."""

    def bounds(a: Bounds, b: Bounds) -> Bounds:
        values = [function(x, y) for x in a for y in b]
        return min(values), max(values)

    return bounds


def _modulo(a: Bounds, b: Bounds) -> Bounds:
    divisor = b[0]
    if a[0] // divisor == a[1] // divisor:
        return a[0] % divisor, a[1] % divisor
    return (0, divisor - 1) if divisor > 0 else (divisor + 1, 0)


def _equal(a: Bounds, b: Bounds) -> Bounds:
    return a[0] == a[1] == b[0] == b[1], a[0] <= b[1] and b[0] <= a[1]


def _not(a: Bounds) -> Bounds:
    return not a[1], not a[0]


_OPERATIONS: dict[str, Any] = {
    "add": lambda *parts: (sum(x[0] for x in parts), sum(x[1] for x in parts)),
    "subtract": lambda a, b: (a[0] - b[1], a[1] - b[0]),
    "multiply": _at_corners(lambda a, b: a * b),
    "negative": lambda a: (-a[1], -a[0]),
    "abs": lambda a: (max(a[0], -a[1], 0), max(-a[0], a[1])),
    "minimum": _at_corners(min),
    "maximum": _at_corners(max),
    "floor_divide": _at_corners(lambda a, b: a // b),
    "modulo": _modulo,
    "less": lambda a, b: (a[1] < b[0], a[0] < b[1]),
    "less_equal": lambda a, b: (a[1] <= b[0], a[0] <= b[1]),
    "greater": lambda a, b: (a[0] > b[1], a[1] > b[0]),
    "greater_equal": lambda a, b: (a[0] >= b[1], a[1] >= b[0]),
    "equal": _equal,
    "not_equal": lambda a, b: _not(_equal(a, b)),
    "logical_and": _at_corners(min),
    "logical_or": _at_corners(max),
    "logical_not": _not,
}


def _period(term: Term) -> int:
    """A shift of both positions that leaves each remainder as it is."""
    if not isinstance(term, tuple):
        return 1
    name, *operands = term
    inner = math.lcm(*map(_period, operands))
    return inner * abs(operands[1]) if name in DIVISIONS else inner


def _size(term: Term) -> int:
    return 1 + sum(map(_size, term[1:])) if isinstance(term, tuple) else 1


def _constants(term: Term) -> int:
    if isinstance(term, tuple):
        return sum(map(_constants, term[1:]))
    return abs(term) if isinstance(term, int) else 0


def _slope(term: Term) -> Fraction | None:
    """How it grows if both positions do, by whole periods. None if that varies."""
    if not isinstance(term, tuple):
        return Fraction(isinstance(term, str))
    name, *operands = term
    slopes = [slope for x in operands if (slope := _slope(x)) is not None]
    if len(slopes) < len(operands):
        return None
    first, last = slopes[0], slopes[-1]
    factors = [x for x in operands if isinstance(x, int)]
    match name:
        case "add":
            return sum(slopes, Fraction())
        case "subtract":
            return first - last
        case "negative":
            return -first
        case "multiply" if factors:
            return (first + last) * factors[0]
        case "floor_divide":
            return Fraction(first, operands[1])
        case "modulo":
            return Fraction()
        case "abs" | "multiply":
            return None if any(slopes) else Fraction()
        case "minimum" | "maximum":
            return first if first == last else None
    return Fraction() if first == last else None
