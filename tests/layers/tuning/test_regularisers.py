"""What the random layers and options draw in training."""

import numpy as np
import pytest

from tests.helpers.gradients import Trainee, assert_all_close
from tests.helpers.models import build, each_target

HEAD = """
dims: {time: dynamic, wide: 60}
inputs: {x: {shape: [batch, time, wide]}}
"""
ONES = {"x": np.ones([4, 3, 60], "float32"), "x_lens": np.int32([3] * 4)}
DRAWS = f"""{HEAD}network:
  normal: random_normal(like=x, mean=1, stddev=2)
  uniform: random_uniform(shape=[batch, time, wide], min=-3, max=1)
  shared: dropout(x, rate=0.5, per_row=false)
  noisy: {{class: variable, shape: [wide, 50], weight_noise: 0.5}}
  same: {{class: variable, shape: [wide, 50], weights_of: noisy}}
  thinned: {{class: variable, shape: [wide, 50], weight_dropout: 0.25}}
  placed: {{class: self_attention, from: x * range(time), heads: 2, position: learned, position_dropout: 0.5}}
  encoded: {{class: self_attention, from: x * range(time), heads: 2, position: relative, position_dropout: 0.5}}
outputs: [normal, uniform, shared, noisy, same, thinned, placed, encoded]
"""


@each_target
def test_the_draws(target):
    trainee = Trainee(target, DRAWS)
    weights, (found, gradients) = trainee.weights(), trainee.step(ONES)
    assert (found["normal"].mean(), found["normal"].std()) == pytest.approx(
        (1, 2), abs=0.25
    )
    assert (found["uniform"].min(), found["uniform"].max()) == pytest.approx(
        (-3, 1), abs=0.05
    )
    assert (found["shared"] == found["shared"][0]).all()
    assert set(found["shared"].flat) == {0, 2}

    assert (found["noisy"] - weights["noisy.weight"]).std() == pytest.approx(0.5, 0.1)
    np.testing.assert_array_equal(found["same"], found["noisy"])
    is_kept = found["thinned"] != 0
    assert is_kept.mean() == pytest.approx(0.75, 0.05)
    expected = is_kept * np.cos(weights["thinned.weight"] / 0.75) / 0.75
    np.testing.assert_allclose(gradients["thinned.weight"], expected, atol=1e-5)

    second, evaluated = trainee.step(ONES)[0], trainee.step(ONES, training=False)[0]
    for name in (name for name in found if not name.endswith("_lens")):
        assert not np.allclose(second[name], found[name]), name
    assert_all_close(trainee.step(ONES, training=False)[0], evaluated, 0)
    assert_all_close(trainee.weights(), weights, 0)


@pytest.mark.slow
def test_xla_draws_the_same():
    eager, xla = (Trainee("tensorflow", DRAWS, mode=m) for m in ("eager", "xla"))
    assert_all_close(xla.step(ONES)[0], eager.step(ONES)[0], 1e-2)


@each_target
def test_layer_drop_decides_once_for_all_rows_and_steps(target):
    spec = f"""{HEAD}modules:
      double: {{inputs: [x], network: {{output: 2 * x}}}}
network:
      whole: {{class: double, from: x, repeat: 2, layer_drop: 0.25}}
      loop:
        class: rec
        axis: time
        network:
          output: {{class: double, from: 0 * prev:output + rec_unstack(x), layer_drop: 0.5}}
outputs: [whole, loop]
"""
    trainee = Trainee(target, spec)
    steps = [trainee.step(ONES)[0] for _ in range(30)]
    for name, values in ("whole", {1, 2, 4}), ("loop", {1, 2}):
        assert all(np.ptp(found[name]) == 0 for found in steps)
        assert 1 < len({found[name].max() for found in steps} & values)
    assert np.mean([x["whole"].max() for x in steps]) == pytest.approx(1.75**2, 0.25)
    assert (trainee.step(ONES, training=False)[0]["whole"] == 4).all()


@each_target
def test_a_chunk_size_is_drawn_for_each_batch(target):
    spec = f"""{HEAD}network:
      chunk: cast(random_uniform(min=1, max=4), dtype=int32)
      drawn: {{class: self_attention, from: x * range(time), heads: 1, mask: key // chunk <= query // chunk}}
      causal: {{class: self_attention, from: x * range(time), heads: 1, causal: true, weights_of: drawn}}
outputs: [chunk, drawn, causal]
"""
    trainee = Trainee(target, spec)
    steps = [trainee.step(ONES)[0] for _ in range(12)]
    assert {int(found["chunk"]) for found in steps} == {1, 2, 3}
    for found in steps:
        assert np.allclose(found["drawn"], found["causal"]) == (found["chunk"] == 1)


@each_target
def test_one_line_gives_the_first_weights_of_pytorch(target, tmp_path):
    from torch import nn

    spec = f"""initializers: torch{HEAD}network:
      linear: {{class: linear, from: x, out_dim: 400}}
      conv: {{class: conv, from: linear, out_dim: 400, size: 9, groups: 400}}
      up: {{class: transposed_conv, from: x, out_dim: 300, size: 2}}
      lstm: {{class: lstm, from: x, out_dim: 100}}
      embed: {{class: embedding, from: argmax(x), out_dim: 30}}
      own: {{class: linear, from: x, out_dim: 9, weight_init: ones}}
outputs: [conv, up, lstm, embed, own]
"""
    build(spec, target=target).Model().save_weights(tmp_path / "w.npz")
    found = dict(np.load(tmp_path / "w.npz"))
    stock = {
        "linear": nn.Linear(60, 400),
        "conv": nn.Conv1d(400, 400, 9, groups=400),
        "up": nn.ConvTranspose1d(60, 300, 2),
        "embed": nn.Embedding(60, 30),
    }
    expected = {f"{n}.{k}": x for n in stock for k, x in stock[n].state_dict().items()}
    lstm = nn.LSTM(60, 100).state_dict()
    (
        expected["lstm.weight"],
        expected["lstm.recurrent_weight"],
        expected["lstm.bias"],
        _,
    ) = lstm.values()
    for path, x in expected.items():
        assert found[path].std() == pytest.approx(x.std().item(), 0.2), path
    assert (found["own.weight"] == 1).all()
