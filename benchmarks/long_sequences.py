"""The memory that one training step on a long sequence takes, and how that grows.

Arguments choose some of the cases.
"""

import sys

from benchmarks.activation_memory import measure
from benchmarks.harness import print_goal

# The last number of frames is ten times the one before it.
FRAMES = {
    "clipped": [5_000, 2_500, 25_000],
    "band": [40_000, 400_000],
    "pool": [10_000, 100_000],
    "window": [10_000, 100_000],
    "joint": [1_000, 10_000],
}

if __name__ == "__main__":
    for case in sys.argv[1:] or FRAMES:
        for target in "tensorflow", "torch":
            frames, *others = FRAMES[case]
            found = measure(target, case, 1, frames)
            print(f"{case} on {frames} frames in {target}: {found}")
            print_goal("GB", found.peak_megabytes / 1000, at_most=1)
            if case == "joint":
                plain = measure(target, case, 1, frames, "plain")
                print(f"  with the whole lattice: {plain}")
                print_goal("time ratio", found.seconds / plain.seconds, at_most=1.5)
            for frames in others:
                print(f"  on {frames} frames: {measure(target, case, 1, frames)}")
