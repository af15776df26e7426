"""A published encoder, from its spec to numbers."""

import numpy as np
import pytest
import tensorflow as tf

from tests.helpers import reference
from tests.helpers.models import build, in_mode, pad_batch, randomize_weights
from tests.helpers.paths import GOLDEN

SPEC = GOLDEN / "blstm_ctc.yaml"
SMALL = {"mfcc": 5, "hidden": 6, "vocab": 7}
LENGTHS = np.array([37, 8, 1, 18], np.int32)
SIGNATURE = [tf.TensorSpec([None, None, 5]), tf.TensorSpec([None], tf.int32)]


def encoder_in_numpy(x, w):
    def blstm(x, path):
        forward = reference.lstm(x, w, f"{path}.fw")
        return np.hstack([forward, reference.lstm(x, w, f"{path}.bw", direction=-1)])

    x = np.clip(x, -3, 3)
    for i in range(3):
        x = reference.pool(blstm(x, f"lstm{i}"), np.max, 2, padding="same")
    for i in range(3):
        x = blstm(x, f"encoder.{i}")
    return reference.log_softmax(reference.linear(x, w, "logits"))


@pytest.fixture(scope="module")
def generated():
    return build(SPEC, SMALL)


@pytest.fixture(scope="module")
def sequences():
    rng = np.random.default_rng(0)
    return [rng.normal(0, 2, [n, 5]).astype(np.float32) for n in LENGTHS]


@pytest.mark.parametrize(
    "mode",
    ["eager", *(pytest.param(m, marks=pytest.mark.slow) for m in ("graph", "xla"))],
)
def test_shrunk_it_equals_numpy(generated, sequences, mode):
    model = generated.Model()
    weights = randomize_weights(model.parameters())
    run = in_mode(mode, lambda x, n: model(data=x, data_lens=n), SIGNATURE)
    out = run(pad_batch(sequences), LENGTHS)
    expected = pad_batch([encoder_in_numpy(x, weights) for x in sequences], fill=0)
    assert out["log_probs_lens"].numpy().tolist() == [5, 1, 1, 3]
    np.testing.assert_allclose(out["log_probs"], expected, rtol=0, atol=1e-4)


def test_saved_weights_make_another_model_equal(generated, sequences, tmp_path):
    first, second = generated.Model(seed=1), generated.Model(seed=2)
    batch = {"data": sequences[1][None], "data_lens": [8]}
    expected = first(**batch)["log_probs"].numpy()
    assert (second(**batch)["log_probs"].numpy() != expected).any()
    first.save_weights(tmp_path / "weights.npz")
    second.load_weights(tmp_path / "weights.npz")
    np.testing.assert_array_equal(second(**batch)["log_probs"], expected)


def test_at_full_size_it_runs():
    model = build(SPEC).Model()
    lstms = sum(2 * 4 * 1024 * (in_dim + 1024 + 1) for in_dim in [40] + 5 * [2048])
    sizes = [weight.shape.num_elements() for weight in model.parameters().values()]
    assert sum(sizes) == lstms + (2048 + 1) * 10026

    data = np.random.default_rng(0).normal(size=[2, 9, 40])
    out = model(data=data, data_lens=[9, 3])
    assert out["log_probs"].shape == (2, 2, 10026)
    assert out["log_probs_lens"].numpy().tolist() == [2, 1]
    totals = np.exp(out["log_probs"]).sum(-1)
    np.testing.assert_allclose([*totals[0], totals[1, 0]], 1, atol=1e-4)
    assert not out["log_probs"].numpy()[1, 1].any()
