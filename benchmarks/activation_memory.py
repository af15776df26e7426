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
# For each output of the spec: its rows and frames, and two values of its param `NAME_variant`.
CASES = {
    "conformer": ([8, 400], "true", "false"),
    "attention": ([1, 2000], "clipped", "none"),
}
LABELS = 100
Step = Callable[[dict[str, Any]], object]


def objective(model: Any, inputs: dict[str, Any], **mode: bool) -> Any:
    if hasattr(model, "losses"):
        return model.losses(**inputs, **mode)["joint"].total
    return next(iter(model(**inputs, **mode).values())) ** 2


def in_tensorflow(model: Any) -> Step:
    import tensorflow as tf

    signature = {
        "x": tf.TensorSpec([None, None, 256]),
        "x_lens": tf.TensorSpec([None], tf.int32),
    }
    if hasattr(model, "losses"):
        signature["labels"] = tf.TensorSpec([None, None], tf.int32)
        signature["labels_lens"] = signature["x_lens"]

    def step(inputs: dict[str, Any]) -> object:
        with tf.GradientTape() as tape:
            tape.watch(inputs["x"])
            loss = tf.reduce_sum(objective(model, inputs, training=True))
        return tape.gradient(loss, [inputs["x"], *model.trainable_variables])

    compiled: Step = tf.function(step, input_signature=[signature], autograph=False)
    return compiled


def in_torch(model: Any) -> Step:
    import torch

    def step(inputs: dict[str, Any]) -> object:
        x = torch.tensor(inputs["x"], requires_grad=True)
        return objective(model, inputs | {"x": x}).sum().backward()

    return step


def batch_of(case: str, rows: int, frames: int) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    inputs: dict[str, Any] = {
        "x": rng.standard_normal([rows, frames, 256], np.float32),
        "x_lens": np.full([rows], frames, "int32"),
    }
    if case == "joint":
        inputs["labels"] = rng.integers(0, 3999, [rows, LABELS], "int32")
        inputs["labels_lens"] = np.full([rows], LABELS, "int32")
    return inputs


def training_step(target: str, case: str, variant: str) -> Step:
    """The variant `plain` renders without the optimiser."""
    params = {} if variant in ("", "plain") else {f"{case}_variant": variant}
    only = "losses" if case == "joint" else f"outputs.{case}"
    source = codegen.load(SPEC, params, only=only).render(
        target, optimize=variant != "plain"
    )
    module: dict[str, Any] = {"__name__": "generated"}
    exec(source, module)
    return (in_torch if target == "torch" else in_tensorflow)(module["Model"]())


def measure_here(
    target: str, case: str, rows: str, frames: str, variant: str = ""
) -> Measurement:
    step = training_step(target, case, variant)
    batch = batch_of(case, int(rows), int(frames))
    step(batch_of(case, 1, 2))  # traces, and makes room for the gradients
    before, start = _peak_megabytes(), time.perf_counter()
    step(batch)
    return Measurement(time.perf_counter() - start, _peak_megabytes() - before)


def _peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * BYTES_PER_RSS_UNIT / 1e6


def measure(*arguments: object) -> Measurement:
    """In a process of its own, whose allocator gives each freed tensor back."""
    env = {**os.environ, "MALLOC_MMAP_THRESHOLD_": "65536", "TF_CPP_MIN_LOG_LEVEL": "3"}
    command = [
        sys.executable,
        "-m",
        "benchmarks.activation_memory",
        *map(str, arguments),
    ]
    done = subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE)
    return Measurement(*map(float, done.stdout.split()))


def main() -> None:
    for case, (shape, *variants) in CASES.items():
        for target in "tensorflow", "torch":
            subject, baseline = (measure(target, case, *shape, x) for x in variants)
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
