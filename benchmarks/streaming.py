"""One stream through the streaming Conformer, in chunks of 32 frames.

A step is compared with its bare matrix products, and with a step after an hour of audio.
With `pip install --no-deps sequence-layers`, it is compared with that too.
"""

import importlib.util
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import codegen
from benchmarks.harness import Comparison, compare, print_goal, time_call

SPEC = Path(__file__).parents[1] / "golden" / "streaming" / "conformer.yaml"
CHUNK, AN_HOUR, RUNS = 32, 360_000, 101
Matrices = list[tuple[int, int, int]]


def products() -> Matrices:
    """Rows, inner size and columns of each product that a step cannot do without."""
    frames, keys, model, heads = CHUNK // 4, 72, 256, 4
    feed_forward = [(frames, model, 4 * model), (frames, 4 * model, model)]
    block = [*feed_forward, *feed_forward, (frames, model, 2 * model)]
    block += [(frames, model, model)] * 5
    block += [(keys + frames, model, model)]  # the relative positions
    block += [(heads * frames, model // heads, keys)] * 2  # by content and by distance
    block += [(heads * frames, keys, model // heads)]
    front = [(16 * 40, 9, 32), (frames * 20, 9 * 32, 32), (frames, 640, model)]
    return [*front, *block * 12, (frames, model, 501)]


def in_torch(model: Any, pairs: list[Any]) -> tuple[Any, Callable[[], object]]:
    import torch

    pairs = [tuple(map(torch.from_numpy, pair)) for pair in pairs]
    return model.eval().step, lambda: [a @ b for a, b in pairs]


def in_tensorflow(model: Any, pairs: list[Any]) -> tuple[Any, Callable[[], object]]:
    import tensorflow as tf

    pairs = [tuple(map(tf.Variable, pair)) for pair in pairs]

    return tf.function(model.step), tf.function(lambda: [a @ b for a, b in pairs])


def after(frames: int, model: Any, step: Any) -> Callable[[], object]:
    """A step of a stream that has had so many frames."""
    rng, state = np.random.default_rng(0), model.initial_state(1)
    for size in [3200] * (frames // 3200) + [CHUNK] * (frames % 3200 // CHUNK) + [0]:
        data = rng.normal(size=[1, size or CHUNK, 80]).astype("float32")
        call = partial(step, state, data=data, data_lens=np.array([size or CHUNK]))
        _, state = call()
    return call


def sequence_layers_step() -> Callable[[], object]:
    """Of that package's own Conformer, as wide and deep and with as long a history."""
    import sequence_layers.tensorflow as sl
    import tensorflow as tf
    from sequence_layers.tensorflow.examples.conformer import ConformerEncoder

    model = sl.Serial([ConformerEncoder(256, 12, max_horizon=71), sl.Dense(501)])
    chunk = sl.Sequence(tf.random.normal([1, CHUNK, 80]), tf.ones([1, CHUNK]))
    _, state = model.step(chunk, model.get_initial_state(chunk), training=False)
    return partial(tf.function(model.step), chunk, state, training=False)


def timed(subject: Callable[[], object], baseline: Callable[[], object]) -> Comparison:
    return compare(partial(time_call, subject), partial(time_call, baseline), RUNS)


def main() -> None:
    rng = np.random.default_rng(0)
    pairs = [
        (rng.random([rows, inner], "float32"), rng.random([inner, columns], "float32"))
        for rows, inner, columns in products()
    ]
    for target, prepare in ("torch", in_torch), ("tensorflow", in_tensorflow):
        module: dict[str, Any] = {"__name__": "generated"}
        exec(codegen.load(SPEC).render(target, stream="time"), module)
        model = module["Model"]()
        step, bare = prepare(model, pairs)
        early = after(CHUNK, model, step)
        found = timed(early, bare)
        times = (f"{x.seconds * 1000:.1f} ms" for x in (found.subject, found.baseline))
        print(f"{target}: a step takes {', and its products '.join(times)}")
        print_goal("time ratio", found.ratio, at_most=3)
        late = timed(after(AN_HOUR, model, step), early)
        print_goal("after an hour, against the start", late.ratio, at_most=1.15)
    if importlib.util.find_spec("sequence_layers"):
        found = timed(sequence_layers_step(), early)
        print(f"sequence-layers takes {found.ratio:.2f} times as long as that step")


if __name__ == "__main__":
    main()
