"""Building 2,000 Sisyphus jobs over a sweep of the Conformer."""

import importlib.util
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.harness import print_goal
from codegen.jobs.identity import snapshot

SPEC = Path(__file__).parent.parent / "golden" / "conformer.yaml"
NUM_JOBS = 2000


def main() -> None:
    build: Callable[..., object] = partial(snapshot, target="tensorflow")
    what = "job ids (Sisyphus cannot be imported)"
    if importlib.util.find_spec("sisyphus"):
        from codegen.sisyphus import RenderNetworkJob

        build, what = RenderNetworkJob, "jobs"
    start = time.perf_counter()
    for number in range(NUM_JOBS):
        build(str(SPEC), {"drop": number % 50 / 100, "model": 8 * (32 + number // 50)})
    print(f"{NUM_JOBS:,} {what}, each with other params")
    print_goal("seconds", time.perf_counter() - start, at_most=30)


if __name__ == "__main__":
    main()
