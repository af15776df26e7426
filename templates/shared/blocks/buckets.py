"""The buckets of T5's relative positions."""

import math


def distance_buckets(count: int, max_distance: int) -> list[int]:
    """Of `count` buckets, the one for each distance from 0 to `max_distance`."""
    exact = count // 2  # so many hold one distance each
    buckets = list(range(exact))
    for distance in range(exact, max_distance + 1):
        share = math.log(distance / exact) / math.log(max_distance / exact)
        # Rounding must not move a distance that lies on a border.
        buckets.append(min(exact + int(share * (count - exact) + 1e-9), count - 1))
    return buckets
