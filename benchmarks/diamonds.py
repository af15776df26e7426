"""Constructs chained diamonds in a loop, each with a `prev:`, against a plain chain.

A solver that tries each way through the graph needs 2 ** 40 steps for these.
"""

import tempfile
import time
from functools import partial
from pathlib import Path

import codegen
from benchmarks.harness import Measurement, compare, print_goal

COUNT = 40
HEAD = """\
dims: {time: dynamic, model: 4, other: 5}
inputs: {x: {shape: [batch, time, model]}}
network:
"""
LOOP = """\
  output:
    class: rec
    axis: time
    network:
      join0: rec_unstack(x)
"""


def diamonds(count: int = COUNT, state: str = "prev:join{n}") -> str:
    """A loop of diamonds. In `state`, `{n}` is the diamond's number, `{m}` the next."""
    lines = []
    for n in range(1, count + 1):
        fed_back = state.format(n=n, m=min(n + 1, count))
        lines += [
            f"left{n}: {{class: linear, from: join{n - 1}, out_dim: model}}",
            f"right{n}: join{n - 1} * {fed_back}",
            f"join{n}: left{n} + right{n}",
        ]
    lines.append(f"output: join{count}")
    return HEAD + LOOP + "".join(f"      {line}\n" for line in lines)


def chain(count: int = COUNT) -> str:
    """As many layers, of the same classes, in a row and in no loop."""
    lines = ["join0: x"]
    for n in range(1, count + 1):
        lines += [
            f"left{n}: {{class: linear, from: join{n - 1}, out_dim: model}}",
            f"right{n}: left{n} * left{n}",
            f"join{n}: right{n} + right{n}",
        ]
    lines.append(f"output: join{count}")
    return HEAD + "".join(f"  {line}\n" for line in lines)


def construct(path: Path) -> Measurement:
    start = time.process_time()
    codegen.load(path).render()
    return Measurement(time.process_time() - start, peak_megabytes=0)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        looped, plain = Path(folder, "diamonds.yaml"), Path(folder, "chain.yaml")
        looped.write_text(diamonds(), encoding="utf-8")
        plain.write_text(chain(), encoding="utf-8")
        times = compare(partial(construct, looped), partial(construct, plain))
    print(
        f"{COUNT} diamonds in a loop: {times.subject.seconds * 1000:.0f} ms; "
        f"a plain chain: {times.baseline.seconds * 1000:.0f} ms"
    )
    print_goal("ratio", times.ratio, at_most=3)


if __name__ == "__main__":
    main()
