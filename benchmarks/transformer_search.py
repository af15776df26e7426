"""A Transformer's search with beam 12, for 200 steps against 50."""

from benchmarks.harness import print_goal
from benchmarks.models.processes import Side
from benchmarks.models.rows import measure

LONG, SHORT = 200, 50


def main() -> None:
    sides, equals = {}, {}
    for steps in (LONG, SHORT):
        plain, xla = f"netgen, {steps}", f"netgen --xla, {steps}"
        sides[plain] = Side("generated.transformer_search", steps=steps)
        sides[xla] = Side("generated.transformer_search", steps=steps, xla=True)
        sides[f"bare products, {steps}"] = Side(
            "products.transformer_search", steps=steps
        )
        equals[plain] = xla
    times = measure(__doc__, sides, equals, runs=3)

    def ratio(name: str) -> float:
        return times[f"{name}, {LONG}"] / times[f"{name}, {SHORT}"]

    print_goal("time ratio", ratio("netgen"), at_most=6)
    print(f"  with --xla: {ratio('netgen --xla'):.2f}")
    print(f"  of the bare products: {ratio('bare products'):.2f}")


if __name__ == "__main__":
    main()
