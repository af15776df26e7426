"""Checks that the sides of a comparison agree, times them in turn, and reports."""

import argparse
import time
from collections.abc import Mapping
from statistics import median

import numpy as np

from benchmarks.harness import Measurement
from benchmarks.models.cases import Arrays
from benchmarks.models.processes import Side

# Rounding can tip a unit of a ReLU, and one in a million moves a gradient by 0.1%.
TOLERANCE = 0.01


def against_peer(title: str, work: str, peer: str, goal: float, runs: int) -> None:
    """`work` is a function of `generated`, of `products`, and of the peer's module."""
    sides = {
        "netgen": Side(f"generated.{work}"),
        "netgen --xla": Side(f"generated.{work}", xla=True),
        peer: Side(f"{peer.lower()}_peer.{work}"),
        "bare products": Side(f"products.{work}"),
    }
    times = measure(title, sides, {"netgen": peer, "netgen --xla": peer}, runs)
    speed, with_xla = (times[peer] / times[name] for name in list(sides)[:2])
    verdict = "met" if speed >= goal else "MISSED"
    print(f"  times as fast as {peer}: {speed:.2f} (goal: {goal:g}, {verdict})")
    print(f"  with --xla: {with_xla:.2f}")


def measure(
    title: str, sides: Mapping[str, Side], equals: Mapping[str, str], runs: int
) -> dict[str, float]:
    """The median seconds of each side. `equals` pairs those that have to agree.

    The run that gives a side's results also warms it up.
    """
    parser = argparse.ArgumentParser(description=title)
    parser.add_argument(
        "--one-thread",
        action="store_true",
        help="measure CPU time on one thread, which other load disturbs less",
    )
    one_thread = parser.parse_args().one_thread
    print(f"{title} ({'CPU time, one thread' if one_thread else 'wall time'})")
    start = time.perf_counter()
    for side in sides.values():
        side.start(one_thread)
    try:
        results = {name: side.results() for name, side in sides.items()}
        for name, other in equals.items():
            check_equal(results[name], results[other], f"{name} and {other}")
        rounds = [[side.measure() for side in sides.values()] for _ in range(runs)]
    finally:
        for side in sides.values():
            side.stop()
    times = {}
    for name, own in zip(sides, zip(*rounds, strict=True), strict=True):
        times[name] = median(run.seconds for run in own)
        print(f"  {name}: {Measurement(times[name], own[-1].peak_megabytes)}")
    print(f"  measuring took {time.perf_counter() - start:.0f} s")
    return times


def check_equal(found: Arrays, expected: Arrays, who: str) -> None:
    """Integers are equal, and real arrays differ by little against their norm."""
    if not found or found.keys() != expected.keys():
        raise SystemExit(f"{who} give different arrays: {set(found) ^ set(expected)}")
    # Some gradients are zero but for rounding, such as that of a key's bias.
    floor = 1e-3 * median(float(np.linalg.norm(x)) for x in expected.values())
    for name in found:
        ours, theirs = np.ravel(found[name]), np.ravel(expected[name])
        allowed = TOLERANCE * max(float(np.linalg.norm(theirs)), floor)
        error = np.linalg.norm(ours - theirs) if len(ours) == len(theirs) else np.inf
        if not error <= (allowed if ours.dtype.kind == "f" else 0):
            raise SystemExit(f"{who} differ in {name}, by {error:.3g}")
