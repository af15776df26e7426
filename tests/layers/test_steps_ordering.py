"""Layers without weights give in a loop what they give on the whole sequence."""

import numpy as np
import pytest

from tests.helpers.models import build

SPEC = """
    dims: {time: dynamic, other: dynamic, feature: 3, vocab: 4}
    inputs:
      x: {shape: [batch, time, feature]}
      memory: {shape: [batch, other, feature]}
    network:
      loop:
        class: rec
        axis: time
        network:
          x_t: {class: rec_unstack, from: x}
          total: cumsum(x_t)
          count: cumsum(x_t > 0, exclusive=true)
          scores: dot(x_t, memory)
          best: gather(memory, position=argmax(scores))
          turned: reverse_sequence(x_t, axis=feature, lengths=argmax(x_t) + 1)
          ends: sum(slice(pad(scores, padding=1), start=-2)) + length(scores)
          label: one_hot(cast(step_index(), sparse=vocab))
      total: cumsum(x)
      count: cumsum(x > 0, exclusive=true)
      scores: dot(x, memory)
      best: gather(memory, position=argmax(scores, axis=other))
      ends: sum(slice(pad(scores, axis=other, padding=1), axis=other, start=-2), axis=other)
    outputs:
      total: total
      count: count
      best: best
      ends: ends + size(other)
      label: one_hot(range(time), dim=vocab)
      step_total: loop.total
      step_count: loop.count
      step_best: loop.best
      step_ends: loop.ends
      step_label: loop.label
      turned: loop.turned
"""


@pytest.mark.parametrize("optimize", [False, True])
def test_steps_equal_the_whole_sequence(optimize):
    rng, lens = np.random.default_rng(0), [4, 0, 2]
    x, memory = rng.normal(size=[3, 6, 3]), rng.normal(size=[3, 4, 3])
    model = build(SPEC, optimize=optimize).Model()
    out = model(x=x, x_lens=lens, memory=memory, memory_lens=[3, 4, 0])
    for name in ("total", "count", "best", "ends", "label"):
        np.testing.assert_allclose(out[f"step_{name}"], out[name], 1e-5, err_msg=name)
    for frame, turned in zip(x[0, :4], out["turned"][0, :4], strict=True):
        count = frame.argmax() + 1
        np.testing.assert_allclose(turned, [*frame[:count][::-1], *frame[count:]], 1e-6)
