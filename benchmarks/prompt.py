"""One label after a prompt of 400 at beam 4, against the parallel call on that prompt."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import codegen
from benchmarks.harness import compare, print_goal, time_call

SPEC = Path(__file__).with_name("models") / "prompt.yaml"
LENGTH, BEAM_SIZE = 400, 4


def functions_of(target: str) -> tuple[Any, Any]:
    module: dict[str, Any] = {"__name__": "generated"}
    exec(codegen.load(SPEC).render(target), module)
    model = module["Model"]()
    if target == "torch":
        import torch

        return model.search, torch.no_grad()(model.eval())
    import tensorflow as tf

    return tf.function(model.search), tf.function(model.__call__)


def main() -> None:
    labels = np.random.default_rng(0).integers(1, 1000, [1, LENGTH], "int32")
    lens = np.array([LENGTH], "int32")
    for target in "tensorflow", "torch":
        search, call = functions_of(target)
        search = partial(search, prompt=labels, prompt_lens=lens, beam_size=BEAM_SIZE)
        call = partial(call, labels=labels, labels_lens=lens)
        found = compare(partial(time_call, search), partial(time_call, call), runs=5)
        times = (f"{x.seconds * 1000:.0f} ms" for x in (found.subject, found.baseline))
        print(f"{target}: search takes {', and the call '.join(times)}")
        print_goal("time ratio", found.ratio, at_most=1.5)


if __name__ == "__main__":
    main()
