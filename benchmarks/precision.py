"""TensorFlow: `--precision bfloat16` against float32, forward and backward."""

from functools import partial

import numpy as np

from benchmarks.harness import compare, print_speed, time_call
from benchmarks.models import generated

# With the result that the two sides must share, but for rounding.
WORK = {generated.conformer_block: "y", generated.transformer_training: "loss"}


def main() -> None:
    for make, name in WORK.items():
        mixed, full = make(precision="bfloat16"), make()
        found, expected = mixed.results[name], full.results[name]
        error = np.linalg.norm(found - expected) / np.linalg.norm(expected)
        if not error < 0.02:
            raise SystemExit(f"the results of {make.__name__} differ by {error:.1%}")
        sides = partial(time_call, mixed.run), partial(time_call, full.run)
        print_speed(make.__name__, compare(*sides, runs=9))
        print(f"  its {name} differs by {error:.2%}")


if __name__ == "__main__":
    main()
