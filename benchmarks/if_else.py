"""Two heavy branches with half of the rows in each, against computing both."""

import runpy
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tensorflow as tf

import codegen
from benchmarks.harness import Measurement, compare, print_goal

ROWS, FRAMES, MODEL = 32, 32, 256
HEAD = f"""\
dims: {{time: dynamic, model: {MODEL}}}
inputs:
  x: {{shape: [batch, time, model]}}
  chosen: {{shape: [batch], dtype: bool}}
modules:
  expert:
    inputs: [x]
    network:
      hidden: {{class: linear, from: x, out_dim: 4 * model, activation: relu}}
      output: {{class: linear, from: hidden, out_dim: model}}
"""
SPLIT = """\
network:
  output:
    class: if_else
    cond: chosen
    then: {output: {class: expert, from: x, repeat: 3}}
    else: {output: {class: expert, from: x, repeat: 3}}
"""
BOTH = """\
network:
  one: {class: expert, from: x, repeat: 3}
  other: {class: expert, from: x, repeat: 3}
  output: where(chosen, one, other)
"""


def model_of(network: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        spec, source = Path(folder, "spec.yaml"), Path(folder, "model.py")
        spec.write_text(HEAD + network, encoding="utf-8")
        source.write_text(codegen.load(spec).render(), encoding="utf-8")
        return runpy.run_path(str(source))["Model"]()


def timed_step(network: str) -> Callable[[], Measurement]:
    """Measures one forward and backward pass, as a graph."""
    model = model_of(network)
    arguments = {
        "x": tf.random.stateless_normal([ROWS, FRAMES, MODEL], seed=[0, 0]),
        "x_lens": tf.fill([ROWS], FRAMES),
        "chosen": tf.range(ROWS) % 2 == 0,
    }

    def step(arguments: dict[str, Any]) -> Any:
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(model(**arguments)["output"] ** 2)
        return tape.gradient(loss, model.trainable_variables)

    compiled = tf.function(step, autograph=False)

    def measure() -> Measurement:
        start = time.perf_counter()
        for gradient in compiled(arguments):
            gradient.numpy()  # waits for the device
        return Measurement(time.perf_counter() - start, peak_megabytes=0)

    return measure


def main() -> None:
    result = compare(timed_step(SPLIT), timed_step(BOTH), runs=11)
    split, both = (1000 * m.seconds for m in (result.subject, result.baseline))
    print(f"if_else takes {split:.0f} ms; both branches and `where` {both:.0f} ms")
    print_goal("time ratio", result.ratio, at_most=0.6)


if __name__ == "__main__":
    main()
