"""Compares two pieces of work by the ratio of their medians over interleaved runs."""

import os
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds * 1000:.0f} ms, {self.peak_megabytes:.1f} MB"


@dataclass(frozen=True)
class Comparison:
    """The median time and the highest peak memory of each side."""

    subject: Measurement
    baseline: Measurement

    @property
    def ratio(self) -> float:
        return self.subject.seconds / self.baseline.seconds


def measure_process(command: Sequence[str]) -> Measurement:
    """Runs a whole process, and discards what it prints to standard output.

    A child's peak starts from its parent's size: call this from a small process.
    """
    # An installed package has its bytecode, so a checkout may cache its own.
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=env) as process:
        _, status, usage = os.wait4(process.pid, 0)  # `wait` gives no memory figure
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Measurement(seconds, usage.ru_maxrss * BYTES_PER_RSS_UNIT / 1e6)


def time_call(function: Callable[[], object]) -> Measurement:
    start = time.perf_counter()
    function()
    return Measurement(time.perf_counter() - start, 0.0)


def measure_call(function: Callable[[], object]) -> Measurement:
    """Calls it twice: for the time, and for the peak of what Python allocates."""
    seconds = time_call(function).seconds
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return Measurement(seconds, peak / 1e6)


def compare(
    subject: Callable[[], Measurement],
    baseline: Callable[[], Measurement],
    runs: int = 21,
) -> Comparison:
    """Runs the two in turn, so that a change in the machine's load hits both alike."""
    pairs = [(subject(), baseline()) for _ in range(1 + runs)]
    subjects, baselines = zip(*pairs[1:], strict=True)  # the first pair warms caches
    return Comparison(_summarize(subjects), _summarize(baselines))


def print_goal(name: str, value: float, *, at_most: float) -> None:
    verdict = "met" if value <= at_most else "MISSED"
    print(f"  {name}: {value:.2f} (goal: at most {at_most:g}, {verdict})")


def print_speed(name: str, found: Comparison) -> None:
    ours, theirs = (
        f"{x.seconds * 1000:.0f} ms" for x in (found.subject, found.baseline)
    )
    print(f"{name}: {ours}, against {theirs}: {1 / found.ratio:.2f} times as fast")


def _summarize(runs: Sequence[Measurement]) -> Measurement:
    return Measurement(
        median(run.seconds for run in runs), max(run.peak_megabytes for run in runs)
    )
