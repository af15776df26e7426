"""The memory that one training step on a long sequence takes."""

from benchmarks.activation_memory import LONG_CASES, measure
from benchmarks.harness import print_goal

if __name__ == "__main__":
    for case, shape in LONG_CASES.items():
        for target in "tensorflow", "torch":
            found = measure(target, case, "")
            print(f"{case} on {shape} in {target}: {found}")
            print_goal("GB", found.peak_megabytes / 1000, at_most=1)
