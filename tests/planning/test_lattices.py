"""A transducer's lattice in pieces gives the loss and the gradients of the whole one."""

import numpy as np
import pytest

from tests.helpers.models import build, each_target, load_text
from tests.helpers.renderings import assert_all_close, results_and_gradients

HEAD = """
include: netgen:transducer
dims: {time: dynamic, label_time: dynamic, vocab: 4}
inputs:
  x: {shape: [batch, time, 3]}
  labels: {shape: [batch, label_time], sparse: vocab}
outputs: [encoder]
losses:
  full_sum: {class: transducer, from: logits, target: labels%s}
network:
  encoder: {class: conv, from: x, size: 2, stride: 2, padding: same, out_dim: 3}
  predictor: {class: embedding, from: "pad(labels, padding=[1, 0])", out_dim: 3}
"""
JOINT = "  logits: {class: transducer_joint, from: [encoder, predictor], vocab: 5, joint_dim: 6%s}"
IN_A_LOOP = """
  steps:
    class: rec
    axis: label_time + 1
    network:
      state: tanh(prev:state + rec_unstack(predictor))
      shifted: sin(encoder)
      output: {class: linear, from: tanh(encoder + state) * shifted, out_dim: 5}
  logits: steps
"""
CASES = {
    "library": HEAD % "" + JOINT % "",
    "masked": HEAD % ", mask: length(labels) > 1, monotonic: true" + JOINT % "",
    "tuned": HEAD % "" + JOINT % ", lora: {rank: 2}, recompute: true",
    "dropout": HEAD % "" + JOINT % ", dropout: 0.3",
    "loop": HEAD % "" + IN_A_LOOP,
}
INPUTS = {
    "x": np.random.default_rng(0).normal(size=[3, 13, 3]).astype("float32"),
    "x_lens": np.int32([13, 8, 3]),
    "labels": np.int32([[1, 2, 3], [3, 0, 0], [0, 0, 0]]),
    "labels_lens": np.int32([3, 2, 0]),
}


def in_small_pieces(spec, target):
    """The module, for which three frames are a piece."""
    module = build(spec, target=target)
    map_frames, if_long = module.map_frames, module.if_long
    module.map_frames = lambda *given, **_: map_frames(*given, 2**21 // 7)
    module.if_long = lambda x, _, *others: if_long(x, 0, *others)
    return module


@each_target
@pytest.mark.parametrize("case", CASES)
def test_pieces_change_nothing(target, case):
    if (target, case) == ("torch", "dropout"):
        pytest.skip("PyTorch draws other masks for pieces")
    plain = build(CASES[case], target=target, optimize=False)
    modules = in_small_pieces(CASES[case], target), plain
    assert_all_close(
        *(results_and_gradients(target, m, INPUTS, "losses") for m in modules)
    )


def test_gradients_draw_the_same_masks_in_torch():
    torch = pytest.importorskip("torch")
    model = in_small_pieces(CASES["dropout"], "torch").Model().double()

    def loss(x):
        torch.manual_seed(0)
        return model.losses(**INPUTS | {"x": x})["full_sum"].total

    x = torch.tensor(INPUTS["x"], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(loss, x, fast_mode=True)


def test_a_lattice_that_another_loss_reads_stays_whole():
    spec = CASES["library"].replace(
        "losses:", "losses:\n  size: {class: loss, from: logits}"
    )
    assert "map_frames" in load_text(CASES["library"]).render()
    assert "map_frames" not in load_text(spec).render()
