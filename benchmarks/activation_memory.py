"""The memory that one training step takes, beyond the weights and their gradients."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import codegen
from benchmarks.harness import BYTES_PER_RSS_UNIT, Measurement, print_goal

SPEC = Path(__file__).with_name("models") / "activation_memory.yaml"
# For each output of the spec: a batch's shape, and two values of its param `NAME_variant`.
CASES = {
    "conformer": ([8, 400, 256], "true", "false"),
    "attention": ([1, 2000, 256], "clipped", "none"),
}
LONG_CASES = {
    "clipped": [1, 5000, 256],
    "band": [1, 40000, 256],
    "pool": [1, 10000, 256],
    "window": [1, 10000, 256],
}


def in_tensorflow(model: Any) -> Callable[[Any, Any], object]:
    import tensorflow as tf

    signature = [tf.TensorSpec([None, None, 256]), tf.TensorSpec([None], tf.int32)]

    def step(x: Any, lens: Any) -> object:
        with tf.GradientTape() as tape:
            tape.watch(x)
            outputs = model(x=x, x_lens=lens, training=True)
            loss = tf.reduce_sum(tf.sin(next(iter(outputs.values()))))
        return tape.gradient(loss, [x, *model.trainable_variables])

    compiled: Callable[[Any, Any], object] = tf.function(
        step, input_signature=signature, autograph=False
    )
    return compiled


def in_torch(model: Any) -> Callable[[Any, Any], object]:
    import torch

    def step(x: Any, lens: Any) -> object:
        x = torch.tensor(x, requires_grad=True)
        return next(iter(model(x=x, x_lens=lens).values())).sin().sum().backward()

    return step


def measure_here(target: str, case: str, variant: str) -> Measurement:
    params = {f"{case}_variant": variant} if variant else {}
    module: dict[str, Any] = {"__name__": "generated"}
    exec(codegen.load(SPEC, params, only=f"outputs.{case}").render(target), module)
    step = (in_torch if target == "torch" else in_tensorflow)(module["Model"]())
    rows, frames, _ = shape = LONG_CASES.get(case) or CASES[case][0]
    x = np.random.default_rng(0).normal(size=shape).astype("float32")
    step(x[:1, :2], np.array([2], "int32"))  # traces, and makes room for the gradients
    before, start = _peak_megabytes(), time.perf_counter()
    step(x, np.full([rows], frames, "int32"))
    return Measurement(time.perf_counter() - start, _peak_megabytes() - before)


def _peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * BYTES_PER_RSS_UNIT / 1e6


def measure(*arguments: str) -> Measurement:
    """In a process of its own, whose allocator gives each freed tensor back."""
    env = {**os.environ, "MALLOC_MMAP_THRESHOLD_": "65536", "TF_CPP_MIN_LOG_LEVEL": "3"}
    command = [sys.executable, "-m", "benchmarks.activation_memory", *arguments]
    done = subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE)
    return Measurement(*map(float, done.stdout.split()))


def main() -> None:
    for case, (shape, *variants) in CASES.items():
        for target in "tensorflow", "torch":
            subject, baseline = (measure(target, case, x) for x in variants)
            print(f"{case} on {shape} in {target}: {subject}, against {baseline}")
            if case == "conformer":
                ratio = subject.peak_megabytes / baseline.peak_megabytes
                print_goal("memory with `recompute`, as a share", ratio, at_most=1 / 3)


if __name__ == "__main__":
    if sys.argv[1:]:
        found = measure_here(*sys.argv[1:])
        print(found.seconds, found.peak_megabytes)
    else:
        main()
