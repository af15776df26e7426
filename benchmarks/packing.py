"""12 Conformer blocks on 4 x 100 x 256, against the code that computes the padding."""

from functools import partial

import numpy as np

from benchmarks.activation_memory import batch_of, training_step
from benchmarks.harness import compare, print_speed, time_call

if __name__ == "__main__":
    for target in "tensorflow", "torch":
        steps = [training_step(target, "conformer", x) for x in ("", "plain")]
        for lens in [100, 83, 67, 50], [100] * 4:
            batch = batch_of("conformer", 4, 100) | {"x_lens": np.array(lens, "int32")}
            sides = [partial(time_call, partial(step, batch)) for step in steps]
            print_speed(f"{target} on {lens}", compare(sides[0], sides[1], runs=7))
