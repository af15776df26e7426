"""Building 2,000 Sisyphus jobs over a sweep of the Conformer."""

import importlib.util
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import yaml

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
    building = reading = 0.0
    for number in range(NUM_JOBS):
        params = {"drop": number % 50 / 100, "model": 8 * (32 + number // 50)}
        start = time.perf_counter()
        build(str(SPEC), params)
        building += time.perf_counter() - start
        if number % 10 == 0:
            start = time.perf_counter()
            yaml.safe_load(SPEC.read_bytes())
            reading += 10 * (time.perf_counter() - start)
    print(f"{NUM_JOBS:,} {what}, each with other params")
    print_goal("seconds", building, at_most=30)
    print_goal("times yaml.safe_load of the spec", building / reading, at_most=2)


if __name__ == "__main__":
    main()
