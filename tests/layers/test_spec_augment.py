"""The masks that SpecAugment draws in training."""

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers.models import build, in_mode

SPEC = """
    dims: {time: dynamic, mel: 10, channels: 2}
    inputs:
      x: {shape: [batch, time, mel, channels]}
      ramp: {shape: [batch]}
    network:
      points: {class: spec_augment, from: x, feature_axis: mel, time_masks: [1, 3],
               max_time_width: 1, feature_masks: 0}
      span: {class: spec_augment, from: x, feature_axis: mel, time_masks: 1,
             max_time_width: 4, feature_masks: 0}
      band: {class: spec_augment, from: x, feature_axis: mel, time_masks: 0,
             feature_masks: 1, value: -1}
      by_length: {class: spec_augment, from: x, feature_axis: mel, time_masks: 0,
                  frames_per_time_mask: 5, max_time_width: 1, feature_masks: 0}
      ramped: {class: spec_augment, from: x, feature_axis: mel, time_masks: 4,
               max_time_width: 1, feature_masks: 0, strength: ramp}
    outputs: [points, span, band, by_length, ramped]
"""
LENS = np.repeat(np.int32([0, 2, 12, 20]), 200)
RAMP = np.tile(np.float32([0, 0.6, 1, 7]), 200)


@pytest.fixture(
    scope="module",
    params=["eager", "graph", pytest.param("xla", marks=pytest.mark.slow)],
)
def train(request):
    model = build(SPEC).Model()
    signature = [
        tf.TensorSpec([None, None, 10, 2]),
        tf.TensorSpec([None], tf.int32),
        tf.TensorSpec([None]),
    ]
    function = in_mode(
        request.param,
        lambda x, lens, ramp: model(x=x, x_lens=lens, ramp=ramp, training=True),
        signature,
        autograph=False,
    )

    def run(lens=LENS, size=24):
        x = np.ones([len(lens), size, 10, 2], np.float32)
        return {k: y.numpy() for k, y in function(x, lens, RAMP[: len(lens)]).items()}

    return run


def hidden_frames(y):
    assert (y == y[:, :, :1, :1]).all()
    return (y[:, :, 0, 0] == 0) & (np.arange(y.shape[1]) < LENS[:, None])


def counts(y, length):
    return set(hidden_frames(y).sum(1)[LENS == length])


def test_masks_start_anywhere_within_each_length(train):
    y = train()["points"]
    assert [counts(y, n) for n in (0, 2, 12)] == [{0}, {1, 2}, {1, 2, 3}]
    assert hidden_frames(y)[LENS == 12, :12].any(0).all()


def test_a_mask_is_one_span_of_any_width_up_to_the_most(train):
    y = train()["span"]
    assert counts(y, 20) == {1, 2, 3, 4}
    edges = np.diff(hidden_frames(y), axis=1, prepend=False, append=False)
    assert (edges.sum(1)[LENS > 0] == 2).all()


def test_a_feature_mask_covers_all_frames_and_channels(train):
    y = train()["band"][LENS == 20, :20]
    assert (y == y[:, :1, :, :1]).all()
    assert set((y[:, 0, :, 0] == -1).sum(1)) == {1, 2}


def test_longer_sequences_get_more_masks(train):
    y = train()["by_length"]
    assert [counts(y, n) for n in (2, 12, 20)] == [{0}, {0, 1, 2}, {0, 1, 2, 3, 4}]


def test_strength_scales_the_number_of_masks(train):
    found = hidden_frames(train()["ramped"]).sum(1)[LENS == 20]
    assert found.tolist() == [0, 2, 4, 4] * 50


def test_each_call_draws_anew(train):
    assert (train()["span"] != train()["span"]).any()


@pytest.mark.parametrize("rows, size", [(2, 0), (0, 3)])
def test_empty_batches(train, rows, size):
    assert train(LENS[:rows], size)["span"].shape == (rows, size, 10, 2)
