"""Loading, checking and hashing the Conformer with new params, against only reading it."""

import itertools
from pathlib import Path

import yaml

import codegen
from benchmarks.harness import compare, measure_call, print_goal

SPEC = Path(__file__).parents[1] / "golden" / "conformer.yaml"
_RUNS = itertools.count()


def load_and_hash() -> str:
    run = next(_RUNS)
    return codegen.load(SPEC, {"drop": run % 50 / 100, "model": 256 + 8 * run}).hash


def main() -> None:
    result = compare(
        lambda: measure_call(load_and_hash),
        lambda: measure_call(lambda: yaml.safe_load(SPEC.read_bytes())),
        runs=101,
    )
    print(f"load, check and hash {SPEC.name}: {result.subject}")
    print(f"  yaml.safe_load: {result.baseline}")
    print_goal("time ratio", result.ratio, at_most=2)


if __name__ == "__main__":
    main()
