"""Building 2,000 Sisyphus jobs over a sweep of the Conformer."""

import importlib.util
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

from benchmarks.harness import print_goal
from codegen.jobs.identity import snapshot

SPEC = Path(__file__).parent.parent / "golden" / "conformer.yaml"
MODELS = range(256, 576, 8)
DROPS = [percent / 100 for percent in range(50)]


def main() -> None:
    build: Callable[..., object] = partial(snapshot, target="tensorflow")
    what = "job ids (Sisyphus cannot be imported)"
    if importlib.util.find_spec("sisyphus"):
        from codegen.sisyphus import RenderNetworkJob

        build, what = RenderNetworkJob, "jobs"
    start = time.perf_counter()
    for model, drop in product(MODELS, DROPS):
        build(str(SPEC), {"model": model, "drop": drop})
    print(f"{len(MODELS) * len(DROPS):,} {what}, on a grid of sizes and dropout rates")
    print_goal("seconds", time.perf_counter() - start, at_most=30)
    start = time.perf_counter()
    for drop, model in product(DROPS, MODELS):
        build(str(SPEC), {"model": model, "drop": drop + 0.005})
    print(f"  seconds if each job changes the size: {time.perf_counter() - start:.1f}")


if __name__ == "__main__":
    main()
