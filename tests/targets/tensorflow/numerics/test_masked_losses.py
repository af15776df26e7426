"""What a loss leaves out reaches neither its total nor a gradient."""

import numpy as np
import pytest

from tests.targets.tensorflow.numerics.running import assert_same, each_mode, run

INF, LOWEST = np.inf, np.finfo("float32").min
MASKED = """
dims: {time: dynamic, u: 1, f: 3}
inputs:
  x: {shape: [batch, time, f]}
  y: {shape: [batch, time, f]}
  joint: {shape: [batch, time, 2, f]}
  frames: {shape: [batch, time], dtype: int32}
  labels: {shape: [batch, u], dtype: int32}
  known: {shape: [batch], dtype: bool}
network:
  bias: {class: variable, shape: [f], weight_init: ones}
  output: x + bias
  log_probs: log_softmax(output)
losses:
  mse: {class: mse, from: output, target: y, mask: known}
  soft: {class: cross_entropy, from: output, target: y, mask: known}
  hard: {class: cross_entropy, from: output, target: frames, mask: known}
  smooth: {class: cross_entropy, from: output, target: frames, smoothing: 0.1, mask: known}
  ctc: {class: ctc, from: output, target: labels, mask: known}
  transducer: {class: transducer, from: joint, target: labels, mask: known}
  normalized: {class: cross_entropy, from: log_probs, target: frames, mask: frames >= 0}
  own: {class: loss, from: "sqrt(reduce_sum(square(output * bias - y)))", mask: known}
  cosine: {class: loss, from: "dot(l2_normalize(output), l2_normalize(y))", mask: known}
  weighed: {class: loss, from: "dot(bias, y * output)", mask: known}
  joined: {class: loss, from: "slice(concat(x * y, bias), stop=4, axis=f + f)", mask: known}
"""


def masked_losses(mode, filling, label):
    rng = np.random.default_rng(0)
    shapes = {"x": [2, 2, 3], "y": [2, 2, 3], "joint": [2, 2, 2, 3]}
    floats = {name: rng.random(shape, "float32") for name, shape in shapes.items()}
    for x in floats.values():
        x[1] = filling
    labels = {"frames": [[0, 1], [label] * 2], "labels": [[1], [label]]}
    return run(
        MASKED, mode, "losses", **floats, **labels, x_lens=[2, 2], known=[True, False]
    )


@pytest.mark.parametrize(
    "mode, filling",
    [
        *(("eager", filling) for filling in (np.nan, INF, -INF, LOWEST)),
        pytest.param("graph", np.nan, marks=pytest.mark.slow),
        pytest.param("xla", np.nan, marks=pytest.mark.slow),
    ],
)
def test_a_masked_row_may_hold_anything(mode, filling):
    assert_same(masked_losses(mode, filling, -100), masked_losses("eager", 0.25, -1))


@each_mode
def test_a_class_that_is_ruled_out_costs_nothing(mode):
    spec = """
    dims: {v: 3}
    inputs: {x: {shape: [batch, v]}, l: {shape: [batch], sparse: v}}
    network: {output: x}
    losses:
      hard: {class: cross_entropy, from: x, target: l}
      soft: {class: cross_entropy, from: x, target: one_hot(l)}
      own: {class: cross_entropy, from: x, target: softmax(x)}
    """
    losses, gradients = run(spec, mode, "losses", x=[[0, 0, -INF]], l=[0])
    assert_same(losses, dict.fromkeys(losses, np.log(2)))
    assert_same(gradients["x"], np.array([[-1, 1, 0]]))


def test_a_label_that_counts_is_checked():
    spec = """
    dims: {v: 3}
    inputs: {x: {shape: [batch, v]}, l: {shape: [batch], dtype: int64}}
    network: {output: x}
    losses: {c: {class: cross_entropy, from: x, target: l, smoothing: 0.1}}
    """
    for label in (3, -1, 2**32 + 1):
        with pytest.raises(ValueError, match="indices into v, from 0 to 2"):
            run(spec, method="losses", x=[[0.0] * 3], l=np.int64([label]))


CTC = """
dims: {time: dynamic, u: dynamic, v: 2}
inputs: {x: {shape: [batch, time, 3]}, l: {shape: [batch, u], sparse: v}}
network: {output: x}
losses: {c: {class: ctc, from: x, target: l}}
"""


@each_mode
@pytest.mark.parametrize("gap", [120, 1e4])
def test_ctc_of_a_very_unlikely_label(mode, gap):
    x = [[[-gap, 0.0, 0.0]] * 2]
    losses, gradients = run(CTC, mode, "losses", x=x, x_lens=[2], l=[[0]], l_lens=[1])
    assert_same(losses["c"], gap + np.log(2))  # two paths, each of exp(-gap) / 4
    np.testing.assert_allclose(gradients["x"], [[[-0.5, 0.5, 0]] * 2], atol=1e-3)


@each_mode
def test_ctc_with_classes_that_are_ruled_out(mode):
    x = [[[0, -INF, 0], [-INF, -INF, 0]]] * 2
    lens = {"x_lens": [2, 2], "l_lens": [1, 1]}
    losses, gradients = run(CTC, mode, "losses", x=x, l=[[0], [0]], **lens)
    assert_same(losses["c"], 2 * np.log(2))
    assert_same(gradients["x"], np.array([[[-0.5, 0, 0.5], [0, 0, 0]]] * 2))
    losses, gradients = run(CTC, mode, "losses", x=x, l=[[0], [1]], **lens)
    assert losses["c"] == INF and not gradients["x"][1].any()


@pytest.mark.parametrize("logit", [-120.0, -1e35, -INF])
def test_a_transducer_keeps_a_row_however_unlikely(logit):
    spec = CTC.replace("time, 3", "time, 2, 3").replace("u: dynamic", "u: 1")
    x = [[[[logit, -INF, 0], [-INF, -INF, 0]]]]
    spec = spec.replace("ctc", "transducer")
    losses, gradients = run(spec, method="losses", x=x, x_lens=[1], l=[[0]])
    assert_same(losses["c"], -logit)
    slopes = np.array([[[[-1, 0, 1], [0, 0, 0]]]])
    assert_same(gradients["x"], slopes * np.isfinite(logit))
