"""A `gather` at a loop's step reads one frame, and copies no sequence."""

import numpy as np
import pytest

from tests.helpers.models import build, each_target
from tests.helpers.renderings import assert_all_close, results_and_gradients

SPEC = """
dims: {time: dynamic, other: dynamic}
inputs:
  x: {shape: [batch, time, 2]}
  y: {shape: [batch, other, 2]}
network:
  output:
    class: rec
    axis: time
    network:
      frame: gather(2 * y + 1, position=step_index(), axis=other)
      output: %s
"""


@each_target
@pytest.mark.parametrize(
    "step", ["frame * rec_unstack(x)", "tanh(prev:output + frame) * rec_unstack(x)"]
)
def test_it_equals_the_plain_form(target, step):
    rng = np.random.default_rng(0)
    inputs = {
        "x": rng.normal(size=[3, 5, 2]).astype("float32"),
        "y": rng.normal(size=[3, 4, 2]).astype("float32"),
        "x_lens": np.int32([5, 2, 3]),
        "y_lens": np.int32([3, 4, 0]),
    }
    quick, plain = (
        build(SPEC % step, target=target, optimize=x) for x in (True, False)
    )
    assert hasattr(plain, "take_positions") and not hasattr(quick, "take_positions")
    assert_all_close(
        *(results_and_gradients(target, m, inputs) for m in (quick, plain))
    )
